package segment

import (
	"hash/crc32"
	"io"
	"sort"
)

const (
	// A page is small, so that a lookup can read and check it instead of holding the whole index.
	pageEntries        = 64
	entrySize          = 12
	pageTrailerSize    = 12
	fullPageSize       = pageEntries*entrySize + pageTrailerSize
	directoryEntrySize = 4
)

// indexBuilder writes index pages as blocks go by, and keeps only their directory.
type indexBuilder struct {
	pages     io.Writer
	page      []byte
	directory []byte
}

func (b *indexBuilder) add(partition uint32, offset int64) error {
	if len(b.page) == pageEntries*entrySize {
		if err := b.closePage(offset); err != nil {
			return err
		}
	}
	if len(b.page) == 0 {
		b.directory = order.AppendUint32(b.directory, partition)
	}
	b.page = order.AppendUint64(order.AppendUint32(b.page, partition), uint64(offset))
	return nil
}

func (b *indexBuilder) closePage(end int64) error {
	if len(b.page) == 0 {
		return nil
	}
	b.page = order.AppendUint64(b.page, uint64(end))
	b.page = order.AppendUint32(b.page, crc32.Checksum(b.page, castagnoli))
	_, err := b.pages.Write(b.page)
	b.page = b.page[:0]
	return err
}

// indexPage is a page whose checksum holds.
type indexPage []byte

// offsetFrom gives the offset of the first block at or after a partition, or the end of the page's blocks.
func (p indexPage) offsetFrom(partition uint32) int64 {
	entries := (len(p) - pageTrailerSize) / entrySize
	at := sort.Search(entries, func(i int) bool { return order.Uint32(p[i*entrySize:]) >= partition })
	if at == entries {
		return int64(order.Uint64(p[entries*entrySize:]))
	}
	return int64(order.Uint64(p[at*entrySize+4:]))
}
