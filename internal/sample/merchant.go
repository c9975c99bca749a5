package sample

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"time"
)

const day = 24 * time.Hour

// account is the merchant's account at one provider.
type account struct {
	provider string
	// weight is its share of the stories.
	weight int
	// play tells one story. The first of each account is its opening.
	play func(s *story, opening bool)
}

var accounts = []account{
	{"subotiz", 3, playSubotiz},
	{"suby", 3, playSuby},
	{"surelink", 3, playSureLink},
	{"stripe", 4, playStripe},
}

// merchant holds what all stories share.
type merchant struct {
	random   *rand.Rand
	end      time.Time
	realSize bool
	// serial feeds the providers' ids; the other two are the merchant's own.
	serial        uint64
	users, orders int
}

// stories streams one story after another, until they hold o.Events events.
// Their starts advance evenly with the count of events, so the merchant seems
// to grow: an early subscriber has more renewals behind them than a late one.
func stories(o Options) iter.Seq[*story] {
	return func(yield func(*story) bool) {
		random := rand.New(rand.NewPCG(o.Seed, 0))
		m := &merchant{random: random, end: o.End.UTC().Truncate(time.Second), realSize: o.RealSize, serial: random.Uint64(), users: 1000, orders: 10000}
		span := 90 * day
		if !o.Start.IsZero() {
			span = max(m.end.Sub(o.Start), time.Second)
		}
		open, draw := accountsOf(o.Providers)
		for told, n := 0, 0; told < o.Events; n++ {
			a := draw[random.IntN(len(draw))]
			if n < len(open) {
				a = open[n]
			}
			ahead := (float64(o.Events-told) - random.Float64()) / float64(o.Events)
			s := &story{merchant: m, provider: a.provider, start: m.end.Add(-span)}
			s.beginBefore(time.Duration(ahead * float64(span)))
			a.play(s, n < len(open))
			if told+len(s.events) > o.Events {
				continue // every account has stories of one event, so one will fit
			}
			if told += len(s.events); !yield(s) {
				return
			}
		}
	}
}

// accountsOf returns the named accounts, and each again as often as its weight.
func accountsOf(names []string) (open, draw []account) {
	if len(names) == 0 {
		open = accounts
	}
	for i, name := range names {
		for _, a := range accounts {
			if a.provider == name {
				open = append(open, a)
			}
		}
		if len(open) <= i {
			panic("sample: unknown provider " + name)
		}
	}
	for _, a := range open {
		for range a.weight {
			draw = append(draw, a)
		}
	}
	return open, draw
}

func (m *merchant) chance(p float64) bool { return m.random.Float64() < p }

func pick[T any](m *merchant, options ...T) T { return options[m.random.IntN(len(options))] }

// unique returns a number that looks random and never repeats: SplitMix64's
// finalizer is a bijection.
func (m *merchant) unique() uint64 {
	m.serial++
	x := (m.serial ^ m.serial>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// token returns an id such as "cus_3fJ9aQx01LmZ7c".
func (m *merchant) token(prefix string) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	id := append(make([]byte, 0, 32), prefix...)
	for x, i := m.unique(), 0; i < 11; x, i = x/62, i+1 {
		id = append(id, alphabet[x%62])
	}
	return string(append(id, alphabet[m.serial%62], alphabet[m.serial/62%62], alphabet[m.serial/3844%62]))
}

// digits returns an id of 18 digits, too long for a float to hold.
func (m *merchant) digits() string { return strconv.FormatUint(1e17+m.unique()%9e17, 10) }

func (m *merchant) uuid() string {
	x, y := m.unique(), m.random.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%04x%08x", x>>32, x>>16&0xffff, y&0xfff, y>>12&0xfff, x&0xffff, y>>32)
}

func (m *merchant) nextOrder() string {
	m.orders++
	return "order-" + strconv.Itoa(m.orders)
}
