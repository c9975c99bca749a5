// Package e2e holds the tests that run the real binaries and put them through
// faults: kills, a full disk, a lost database, a damaged log.
//
// After each fault, every acknowledged event must be in the log, the state must
// equal a clean fold of those events, and the feed must lead to that state with
// no change repeated.
//
// PAYSTATE_SEED repeats a run's events and choices, though not its timing.
// PAYSTATE_SOAK is the number of rounds of kills.
package e2e
