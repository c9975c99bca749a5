package broker

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/highwayhash"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/datadir"
)

// A block of the server's store is a run of entries. Each has a header of its
// length, sequence, time and subject's length, and ends with a checksum.
const (
	entryHeader   = 22
	entryChecksum = 8
	hasHeaders    = 1 << 31 // in the length
	overwritten   = 1 << 63 // in the sequence
	tombstone     = 1 << 62 // likewise
)

// finishOverwrites completes the secure deletes that a crash or a full disk cut short.
//
// The server first appends a tombstone and then overwrites the message. Stopped
// in between, it keeps the bytes of a message that no call can reach any more,
// so an erasure would seem done. This does the second step while it is down.
func finishOverwrites(storeDir string) error {
	for _, stream := range []string{eventlog.Stream, changes.Stream, RejectedStream} {
		if err := finishOverwrite(stream, filepath.Join(storeDir, "jetstream", Account, "streams", stream, "msgs")); err != nil {
			return fmt.Errorf("finish an erasure in %s: %w; check that data_dir has space", stream, err)
		}
	}
	return nil
}

// finishOverwrite looks only at the stream's last entry, because the server
// writes nothing between the two steps.
func finishOverwrite(stream, dir string) error {
	blocks, err := listBlocks(stream, dir)
	if err != nil || len(blocks) == 0 {
		return err
	}
	newest := blocks[len(blocks)-1]
	content, err := os.ReadFile(newest.path)
	if err != nil {
		return err
	}
	var last entry
	for e := range entries(content) {
		last = e
	}
	// A checksum that matches also shows that the format is the one known here.
	if last == nil || last.seq()&tombstone == 0 || !slices.Equal(newest.checksum(last), last[len(last)-entryChecksum:]) {
		return nil
	}
	seq := last.seq() &^ tombstone
	for _, b := range slices.Backward(blocks) {
		if first, err := b.firstSeq(); err != nil {
			return err
		} else if first > seq {
			continue
		}
		if settled, err := b.overwrite(seq); settled || err != nil {
			return err
		}
	}
	return nil
}

type entry []byte

func (e entry) seq() uint64 { return binary.LittleEndian.Uint64(e[4:]) }

// entries yields parts of content, up to the first that is torn.
func entries(content []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for rest := content; len(rest) >= entryHeader; {
			size := int(binary.LittleEndian.Uint32(rest) &^ hasHeaders)
			if size < entryHeader+entryChecksum || size > len(rest) || !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

type block struct {
	stream, path string
	index        int
}

// listBlocks returns a stream's blocks, oldest first.
func listBlocks(stream, dir string) (blocks []block, err error) {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		name, isBlock := strings.CutSuffix(file.Name(), ".blk")
		if index, err := strconv.Atoi(name); isBlock && err == nil {
			blocks = append(blocks, block{stream, filepath.Join(dir, file.Name()), index})
		}
	}
	slices.SortFunc(blocks, func(a, b block) int { return a.index - b.index })
	return blocks, ignore(err, fs.ErrNotExist)
}

// checksum is right for an entry with no subject or headers.
func (b block) checksum(e entry) []byte {
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", b.stream, b.index))
	sum := highwayhash.Sum64(slices.Concat(e[4:20], e[entryHeader:len(e)-entryChecksum]), key[:])
	return binary.LittleEndian.AppendUint64(nil, sum)
}

// firstSeq returns zero unless the block begins with a message.
func (b block) firstSeq() (uint64, error) {
	file, err := os.Open(b.path)
	if err != nil {
		return 0, err
	}
	first := make(entry, entryHeader)
	_, err = file.ReadAt(first, 0)
	if err := errors.Join(ignore(err, io.EOF), file.Close()); err != nil || first.seq()&tombstone != 0 {
		return 0, err
	}
	return first.seq() &^ overwritten, nil
}

// overwrite blanks a message if the block has it, and reports whether earlier
// blocks can be left alone.
func (b block) overwrite(seq uint64) (settled bool, err error) {
	content, err := os.ReadFile(b.path)
	if err != nil {
		return false, err
	}
	for e := range entries(content) {
		if e.seq() == seq {
			clear(e)
			binary.LittleEndian.PutUint32(e, uint32(len(e)))
			binary.LittleEndian.PutUint64(e[4:], seq|overwritten)
			copy(e[len(e)-entryChecksum:], b.checksum(e))
			return true, b.replace(content)
		}
		settled = settled || e.seq()&^overwritten <= seq // never so for a tombstone
	}
	return settled, nil
}

// replace uses the server's own name for the draft, and so also removes the
// one that it may have left.
func (b block) replace(content []byte) error {
	draft, err := os.OpenFile(b.path+".tmp", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), b.path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return datadir.Sync(filepath.Dir(b.path))
}
