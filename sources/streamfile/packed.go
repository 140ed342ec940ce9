package streamfile

import (
	"compress/gzip"
	"errors"
	"hash/crc32"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const packedSuffix = ".gz"

func isPacked(name string) bool { return strings.HasSuffix(name, packedSuffix) }

// packedFormOf finds the same rows in what gzip has made of a file, under its last name or a rotated one.
func (s *survey) packedFormOf(f *file) (*entry, error) {
	if f.rowless() || f.Read.Bytes == 0 {
		return nil, nil
	}
	extension := filepath.Ext(f.Name)
	candidates := s.filter(func(name string) bool {
		stem, keepsExtension := strings.CutSuffix(name, extension+packedSuffix) // as app-2025-03-01.log.gz does
		return name == f.name()+packedSuffix || s.isPackedRotation(name, f.Name) || keepsExtension && isRotated(stem, strings.TrimSuffix(f.Name, extension))
	})
	slices.SortFunc(candidates, byAge)
	for _, e := range candidates {
		if s.claimed[e.id] || e.info.ModTime().Before(time.Unix(0, f.Since).Truncate(time.Second)) {
			continue
		}
		if same, err := s.unpacksTo(e, f.Read); errors.Is(err, errMoving) {
			return nil, err
		} else if same {
			s.afresh[f] = true
			return e, nil
		}
	}
	return nil, nil
}

// isPackedRotation passes over a form that is still being written, which the plain one outlasts.
func (s *survey) isPackedRotation(name, origin string) bool {
	plain, ok := strings.CutSuffix(name, packedSuffix)
	return ok && isRotated(plain, origin) && s.entry(plain) == nil
}

// unpacksTo is continues for a compressed file.
func (s *survey) unpacksTo(e *entry, read extent) (bool, error) {
	handle, err := s.open(filepath.Join(s.dir, e.name), e.id)
	if err != nil {
		return false, err
	}
	defer handle.Close()
	text, err := gzip.NewReader(handle)
	if err != nil {
		return false, err
	}
	tail := s.sums[:min(read.Bytes, tailBytes)]
	if _, err = io.CopyN(io.Discard, text, read.Bytes-int64(len(tail))); err == nil {
		_, err = io.ReadFull(text, tail)
	}
	return err == nil && crc32.ChecksumIEEE(tail) == read.Sum, err
}
