package eventlog

import (
	"strings"
	"sync"
)

const (
	subjectPrefix = "paystate.events."

	// The server indexes every subject in memory, and senders choose the types.
	maxTypesPerSource = 512
	maxSubjectType    = 96
	// otherType stands in the subject for a type that is empty or over a bound.
	otherType = "other"
)

// subject returns the subject of a source's events of one type. Dots that
// separate words are kept, so that "payment.>" filters as one would expect.
func subject(source, eventType string) string {
	if eventType == "" || len(eventType) > maxSubjectType {
		eventType = otherType
	}
	clean := []byte(eventType)
	for i, c := range clean {
		separator := c == '.' && i > 0 && i < len(clean)-1 && clean[i-1] != '.'
		if !separator && !isWordByte(c) {
			clean[i] = '_'
		}
	}
	return subjectPrefix + source + "." + string(clean)
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

func isWord(s string) bool {
	for i := range len(s) {
		if !isWordByte(s[i]) {
			return false
		}
	}
	return s != ""
}

func sourceOf(subject string) string {
	source, _, _ := strings.Cut(strings.TrimPrefix(subject, subjectPrefix), ".")
	return source
}

// subjects bounds how many distinct subjects each source has.
type subjects struct {
	mu    sync.Mutex
	known map[string]bool
	count map[string]int // by source
}

func newSubjects(inStream map[string]uint64) *subjects {
	s := &subjects{known: map[string]bool{}, count: map[string]int{}}
	for name := range inStream {
		s.known[name] = true
		s.count[sourceOf(name)]++
	}
	return s
}

func (s *subjects) of(source, eventType string) string {
	name := subject(source, eventType)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.known[name] {
		if s.count[source] >= maxTypesPerSource {
			return subject(source, otherType)
		}
		s.known[name] = true
		s.count[source]++
	}
	return name
}
