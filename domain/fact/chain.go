package fact

import "slices"

// Mark is the value of one of the provider's fields after an event and, if
// the event says that it changed, before it. It holds nothing personal.
type Mark struct {
	_     struct{} `cbor:",toarray"`
	Field string
	Is    string
	Was   *string
}

// proof returns the fact's marks, and one for its email.
func (h *Head) proof() []Mark {
	switch {
	case h == nil:
		return nil
	case h.Personal.Email == nil:
		return h.Marks
	}
	return append(slices.Clip(h.Marks), Mark{Field: "email", Is: *h.Personal.Email, Was: h.Personal.FormerEmail})
}

// maxChain bounds the search of [Chain], which doubles with each fact. A
// larger tick keeps its lifecycle order.
const maxChain = 10

// Chain reorders the sorted facts of one tick so that as many as possible
// directly follow a state that they name as their previous one. before is the
// last marked fact of an earlier tick, or nil. Facts without marks, and final
// ones, keep their places.
//
// It also returns the facts that could be last in an equally well proven
// order: all of them when nothing is proven.
func Chain(before *Head, tick []Fact) (ordered, contenders []Fact) {
	var places []int
	var links [][]Mark
	var still []Fact
	for i, f := range tick {
		if h := f.Common(); len(h.Marks) > 0 && !h.Final {
			places, links = append(places, i), append(links, h.proof())
		} else {
			still = append(still, f)
		}
	}
	if len(links) < 2 || len(links) > maxChain {
		return tick, tick
	}
	order, lasts := longestChain(before.proof(), links)
	// A chain from the earlier state does not show that a stray fact came after it.
	if prev, last := order[len(order)-2], order[len(order)-1]; proves(links[prev], links[last]) == 0 && !slices.Contains(lasts, prev) {
		lasts = append(lasts, prev)
	}
	ordered = slices.Clone(tick)
	for i, link := range order {
		ordered[places[i]] = tick[places[link]]
	}
	for _, link := range lasts {
		still = append(still, tick[places[link]])
	}
	return ordered, still
}

// longestChain returns the order of links with the most proven steps, and
// every link that ends such an order. Ties keep the given order.
func longestChain(before []Mark, links [][]Mark) (order, lasts []int) {
	n := len(links)
	var step [maxChain][maxChain]int8
	for i := range n {
		for j := range n {
			step[i][j] = proves(links[i], links[j])
		}
	}
	// best[set][last] is the most proven steps through a set of links.
	best := make([][maxChain]int8, 1<<n)
	previous := make([][maxChain]int8, 1<<n)
	for set := 1; set < 1<<n; set++ {
		for last := range n {
			rest := set &^ (1 << last)
			if rest == 0 {
				best[set][last] = proves(before, links[last])
			}
			for prev := 0; rest != set && prev < n; prev++ {
				if score := best[rest][prev] + step[prev][last]; rest&(1<<prev) != 0 && score >= best[set][last] {
					best[set][last], previous[set][last] = score, int8(prev)
				}
			}
		}
	}
	set := 1<<n - 1
	top := slices.Max(best[set][:n])
	for last := range n {
		if best[set][last] == top {
			lasts = append(lasts, last)
		}
	}
	order = make([]int, n)
	for i, last := n-1, lasts[len(lasts)-1]; i >= 0; i-- {
		order[i] = last
		last, set = int(previous[set][last]), set&^(1<<last)
	}
	return order, lasts
}

// proves returns 1 if next names previous values and state has them all.
func proves(state, next []Mark) (proven int8) {
	for _, mark := range next {
		if mark.Was == nil {
			continue
		}
		if !slices.ContainsFunc(state, func(m Mark) bool { return m.Field == mark.Field && m.Is == *mark.Was }) {
			return 0
		}
		proven = 1
	}
	return proven
}
