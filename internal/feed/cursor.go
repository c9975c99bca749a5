package feed

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/cespare/xxhash/v2"
)

// CursorError is a cursor that cannot be followed without a silent gap. It is
// the caller's to mend, and says how.
type CursorError string

// Error implements error.
func (e CursorError) Error() string { return string(e) }

const startOver = "take an export and follow on from the cursor in its Paystate-Cursor header"

// The reasons for which a cursor is refused.
const (
	ErrMalformedCursor CursorError = "the cursor is malformed; pass a next_cursor exactly as it was returned, or none to read from the start"
	ErrCursorTooOld    CursorError = "the cursor is too old: changes after it were dropped to keep the feed within changes.max_size; " + startOver
	ErrOtherLog        CursorError = "the cursor is from another log; check the server's address, or " + startOver
	ErrBeyondRestore   CursorError = "the cursor is from after the backup that this feed was restored from; " + startOver
)

// cursor is a place in the stream: just after seq.
type cursor struct {
	log   uint32 // digest of the log's id
	epoch uint32 // digest of the id of the epoch that seq belongs to
	seq   uint64
}

const (
	cursorFields = 16
	cursorBytes  = cursorFields + crc32.Size
)

var cursorEncoding = base64.RawURLEncoding.Strict()

func digest(id string) uint32 { return uint32(xxhash.Sum64String(id)) }

// String ends with a checksum, so that a mistyped cursor is refused rather than
// read as another place.
func (c cursor) String() string {
	b := make([]byte, 0, cursorBytes)
	b = binary.BigEndian.AppendUint64(b, c.seq)
	b = binary.BigEndian.AppendUint32(b, c.log)
	b = binary.BigEndian.AppendUint32(b, c.epoch)
	b = binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	return cursorEncoding.EncodeToString(b)
}

func parseCursor(s string) (cursor, error) {
	b, err := cursorEncoding.DecodeString(s)
	if err != nil || len(b) != cursorBytes || binary.BigEndian.Uint32(b[cursorFields:]) != crc32.ChecksumIEEE(b[:cursorFields]) {
		return cursor{}, ErrMalformedCursor
	}
	return cursor{
		seq:   binary.BigEndian.Uint64(b),
		log:   binary.BigEndian.Uint32(b[8:]),
		epoch: binary.BigEndian.Uint32(b[12:]),
	}, nil
}
