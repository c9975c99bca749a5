package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	// The binaries are built behind go test's back. This import reaches all
	// their packages, so that a change to one voids the cached result.
	_ "github.com/paystate/paystate/internal/cli"
)

// patience is how long anything may take on a busy machine.
const patience = 2 * time.Minute

var (
	// bin is the directory of the binaries.
	bin    string
	seed   = rand.Uint64()
	rounds = uint64(6)
)

func TestMain(m *testing.M) {
	if err := errors.Join(setting("PAYSTATE_SEED", &seed), setting("PAYSTATE_SOAK", &rounds)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	fmt.Printf("PAYSTATE_SEED=%d\n", seed)
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func setting(name string, value *uint64) (err error) {
	if text := os.Getenv(name); text != "" {
		if *value, err = strconv.ParseUint(text, 10, 64); err != nil {
			return fmt.Errorf("%s is %q; give a whole number", name, text)
		}
	}
	return nil
}

func buildAndRun(m *testing.M) (err error) {
	if bin, err = os.MkdirTemp("", "paystate-e2e-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(bin)) }()
	if out, err := exec.Command("go", "build", "-o", bin, "../cmd/...").CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

// dealers holds each test's source of seeds.
var dealers sync.Map

// random returns a new generator. It follows from the seed, the test's name and
// the calls that the test has made before, whichever other tests run.
func random(t *testing.T) *rand.Rand {
	dealer, _ := dealers.LoadOrStore(t, rand.NewPCG(seed, xxhash.Sum64String(t.Name())))
	return rand.New(rand.NewPCG(dealer.(*rand.PCG).Uint64(), 0))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually repeats try until it succeeds.
func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
	}
}

// unless returns an error with that text if ok is false.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
