package identity

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
)

const rereadEvery = 500 * time.Millisecond

// Directory follows the files of a credentials directory.
type Directory struct {
	path    string
	options Options
	opened  Files
	current atomic.Pointer[Credentials]
}

// OpenDirectory fails unless the directory is complete and consistent.
func OpenDirectory(path string, options Options) (*Directory, error) {
	d := &Directory{path: path, options: options}
	var err error
	if d.opened, err = d.read(); err != nil {
		return nil, err
	}
	return d, d.adopt(d.opened)
}

// Current is the last good state.
func (d *Directory) Current() *Credentials { return d.current.Load() }

// Follow takes up changes until the context ends, and calls changed after each.
func (d *Directory) Follow(ctx context.Context, log logr.Logger, changed func()) {
	ticker := time.NewTicker(rereadEvery)
	defer ticker.Stop()
	adopted, previous, complaint := d.opened, d.opened, ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		files, err := d.read()
		// Files that are being written can look valid, so they count only once two readings agree.
		settled := maps.EqualFunc(files, previous, bytes.Equal)
		previous = files
		if err == nil && settled && !maps.EqualFunc(files, adopted, bytes.Equal) {
			if err = d.adopt(files); err == nil {
				adopted = files
				changed()
				log.Info("using new credentials")
			}
		}
		if err == nil {
			complaint = ""
		} else if settled && err.Error() != complaint {
			complaint = err.Error()
			log.Error(err, "keeping the last good credentials")
		}
	}
}

func (d *Directory) read() (Files, error) {
	names := []string{TokenKeyFile, PolicyFile}
	if !d.options.NoTLS {
		names = append(names, CertFile, KeyFile, AuthoritiesFile)
	}
	files := Files{}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(d.path, name))
		if err == nil {
			files[name] = text
		} else if name != PolicyFile || !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

func (d *Directory) adopt(files Files) error {
	credentials, err := Parse(files, d.options)
	if err != nil {
		return fmt.Errorf("in %s: %w", d.path, err)
	}
	d.current.Store(credentials)
	return nil
}
