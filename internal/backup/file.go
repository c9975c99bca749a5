package backup

import (
	"archive/zip"
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/nats-io/jsm.go/api"
	snapshot "github.com/nats-io/jsm.go/backup"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
)

// A backup is a line with its format, a ZIP archive, and a line with the SHA-256
// of all that precedes it. The archive has a folder for each stream, laid out as
// the nats command lays out its own backups.
const (
	magic         = "paystate backup "
	header        = magic + "1\n"
	trailerFormat = "\nsha256 %x\n"
	trailerBytes  = int64(len("\nsha256 \n") + 2*sha256.Size)
	// maxDescriptionBytes bounds a stream's settings and state.
	maxDescriptionBytes = 1 << 20
)

// The reasons for which a file is refused.
var (
	ErrNotBackup = errors.New("not a backup; name a file that `paystate backup` wrote")
	ErrNewer     = errors.New("a newer release wrote this backup; restore it with that release")
	ErrDamaged   = errors.New("the backup is damaged or cut short; copy it again, or use another")
)

type fileWriter struct {
	out     io.Writer
	sum     hash.Hash
	archive *zip.Writer
}

func newFileWriter(w io.Writer) (*fileWriter, error) {
	f := &fileWriter{out: w, sum: sha256.New()}
	summed := io.MultiWriter(w, f.sum)
	f.archive = zip.NewWriter(summed)
	f.archive.SetOffset(int64(len(header)))
	_, err := io.WriteString(summed, header)
	return f, err
}

func (f *fileWriter) create(stream, name string) (io.Writer, error) {
	// Snapshots come compressed.
	entry := &zip.FileHeader{Name: path.Join(stream, name), Method: zip.Store, Modified: time.Now().UTC()}
	entry.SetMode(0o600)
	return f.archive.CreateHeader(entry)
}

func (f *fileWriter) seal() error {
	err := f.archive.Close()
	if err == nil {
		_, err = fmt.Fprintf(f.out, trailerFormat, f.sum.Sum(nil))
	}
	if err != nil {
		return fmt.Errorf("finish the backup: %w", err)
	}
	return nil
}

// Summary is what a backup holds.
type Summary struct {
	LogID string `json:"log_id"`
	// TakenAt is when the log's snapshot began.
	TakenAt  time.Time `json:"taken_at"`
	LogSeq   uint64    `json:"log_seq"`
	Records  uint64    `json:"records"`
	Changes  uint64    `json:"changes"`
	Rejected uint64    `json:"rejected"`
	Bytes    int64     `json:"bytes"`
}

// Verify reads the whole of a backup. It can fail with [ErrNotBackup],
// [ErrNewer] or [ErrDamaged].
func Verify(path string) (Summary, error) {
	file, contents, err := open(path)
	if err != nil {
		return Summary{}, err
	}
	return contents.summary(), file.Close()
}

// contents is a backup that has been read once, and found whole.
type contents struct {
	bytes   int64
	streams map[string]stored
}

// stored is one stream of a backup.
type stored struct {
	api.JSApiStreamRestoreRequest
	archive  fs.FS
	takenAt  time.Time
	messages uint64
}

func (s stored) open() (fs.File, error) {
	return s.archive.Open(path.Join(s.Config.Name, snapshot.DataFile))
}

func (c contents) summary() Summary {
	log := c.streams[eventlog.Stream]
	return Summary{
		LogID: log.Config.Metadata[eventlog.IDKey], TakenAt: log.takenAt, LogSeq: log.State.LastSeq, Records: log.messages,
		Changes: c.streams[changes.Stream].messages, Rejected: c.streams[broker.RejectedStream].messages, Bytes: c.bytes,
	}
}

func open(path string) (*os.File, contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, contents{}, fmt.Errorf("%w; name a file that `paystate backup` wrote", err)
	}
	var c contents
	info, err := file.Stat()
	if err == nil {
		c, err = read(file, info.Size())
	}
	if err != nil {
		return nil, contents{}, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return file, c, nil
}

func read(file io.ReaderAt, size int64) (contents, error) {
	if err := checkSeal(file, size); err != nil {
		return contents{}, err
	}
	archive, err := zip.NewReader(file, size-trailerBytes)
	if err != nil {
		return contents{}, fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	c := contents{bytes: size, streams: map[string]stored{}}
	for _, name := range streams {
		if c.streams[name], err = readStream(archive, name); err != nil {
			return contents{}, fmt.Errorf("%w (%s: %w)", ErrDamaged, name, err)
		}
	}
	if c.summary().LogID == "" {
		return contents{}, fmt.Errorf("%w (the log has no id)", ErrDamaged)
	}
	return c, nil
}

// checkSeal checks the first and last lines of a file.
func checkSeal(file io.ReaderAt, size int64) error {
	first, _ := bufio.NewReader(io.NewSectionReader(file, 0, int64(2*len(header)))).ReadString('\n')
	if !strings.HasPrefix(first, magic) {
		return ErrNotBackup
	}
	whole, sum := io.NewSectionReader(file, 0, size), sha256.New()
	if _, err := io.CopyN(sum, whole, size-trailerBytes); err != nil {
		return err
	}
	trailer, err := io.ReadAll(whole)
	switch {
	case err != nil:
		return err
	case string(trailer) != fmt.Sprintf(trailerFormat, sum.Sum(nil)):
		return ErrDamaged
	case first != header:
		return ErrNewer
	}
	return nil
}

func readStream(archive fs.FS, name string) (stored, error) {
	s := stored{archive: archive}
	description, err := archive.Open(path.Join(name, snapshot.MetaFile))
	if err != nil {
		return s, err
	}
	err = json.NewDecoder(io.LimitReader(description, maxDescriptionBytes)).Decode(&s.JSApiStreamRestoreRequest)
	if err := errors.Join(err, description.Close()); err != nil {
		return s, err
	}
	if s.Config.Name != name {
		return s, errors.New("it describes another stream")
	}

	data, err := s.open()
	if err != nil {
		return s, err
	}
	info, err := data.Stat()
	if err == nil {
		s.takenAt = info.ModTime()
		s.messages, err = count(data)
	}
	return s, errors.Join(err, data.Close())
}

// count reads a snapshot to its end, and returns how many messages it holds.
func count(r io.Reader) (messages uint64, err error) {
	for decoder := snapshot.NewDecoder(r); ; {
		item, err := decoder.Next()
		if err != nil {
			return 0, err
		}
		switch item.(type) {
		case *snapshot.Message:
			messages++
		case snapshot.End:
			return messages, nil
		}
	}
}
