package shufflenode

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"shuffleboard.dev/shuffleboard/wire"
)

// params reads a request's path and query, and keeps the first thing that is wrong with them.
type params struct {
	request *http.Request
	err     error
}

func (p *params) check(err error) {
	if p.err == nil && err != nil {
		p.err = wire.Refuse(wire.Invalid, "%v", err)
	}
}

// message decodes a JSON body of a bounded size.
func (p *params) message(w http.ResponseWriter, limit int64, into any) {
	p.check(json.NewDecoder(http.MaxBytesReader(w, p.request.Body, limit)).Decode(into))
}

func (p *params) number(name, text string, bits int) int64 {
	number, err := strconv.ParseUint(text, 10, bits)
	if err != nil {
		p.check(fmt.Errorf("%s is %.40q, and must be a number from 0 to 2^%d-1", name, text, bits))
	}
	return int64(number)
}

func (p *params) path(name string, bits int) int64 {
	return p.number(name, p.request.PathValue(name), bits)
}

func (p *params) query(name string, bits int) int64 {
	return p.number(name, p.request.URL.Query().Get(name), bits)
}

func (p *params) app() wire.AppID {
	id := wire.AppID{Namespace: p.request.PathValue("namespace"), App: p.request.PathValue("app")}
	p.check(id.Validate())
	return id
}

func (p *params) shuffle() wire.ShuffleID {
	return wire.ShuffleID{AppID: p.app(), Shuffle: int32(p.path("shuffle", 31))}
}

func (p *params) segment() wire.SegmentID {
	return wire.SegmentID{ShuffleID: p.shuffle(), Attempt: p.path("attempt", 63)}
}

func (p *params) upload(origin string) wire.Upload {
	upload := wire.Upload{
		SegmentID: p.segment(), MapIndex: int32(p.query("map", 31)), Partitions: int32(p.query("partitions", 31)), Origin: origin,
		LastResort: p.request.URL.Query().Get("lastResort") == "true",
	}
	if upload.Length = max(0, p.request.ContentLength); p.request.URL.Query().Has("length") {
		upload.Length = p.query("length", 63)
	}
	if upload.Partitions == 0 {
		p.check(errors.New("a segment has at least 1 partition"))
	}
	p.check(wire.ValidateNodeName(origin))
	return upload
}
