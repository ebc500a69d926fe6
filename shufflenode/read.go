package shufflenode

import (
	"errors"
	"io"
	"net/http"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

// read streams one range of partitions from many segments.
func (n *Node) read(w http.ResponseWriter, r *http.Request) {
	params := params{request: r}
	shuffle := params.shuffle()
	if r.ContentLength > wire.MaxReadRequestSize {
		params.check(errors.New("a read names at most 65536 attempts"))
	}
	if params.err != nil {
		refuse(w, r, params.err)
		return
	}
	release, err := n.reserveForRequest(r, wire.MaxReadRequestSize)
	if err != nil {
		refuse(w, r, err)
		return
	}
	defer release()
	request, err := receiveReadRequest(w, r)
	if err != nil {
		refuse(w, r, err)
		return
	}

	buffer := readBuffers.Get().(*[readBufferSize]byte)
	defer readBuffers.Put(buffer)
	w.Header().Set("Content-Type", "application/octet-stream")
	response := readResponse{store: n.store, w: w, pending: buffer[:0]}
	for _, attempt := range request.Attempts {
		if err = response.add(wire.SegmentID{ShuffleID: shuffle, Attempt: attempt}, request.ReadRange); err != nil {
			break
		}
		request.Skip = 0
	}
	if errors.Join(err, response.flush()) != nil {
		// The response must not end cleanly, or what is missing could pass for an empty block.
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

func receiveReadRequest(w http.ResponseWriter, r *http.Request) (wire.ReadRequest, error) {
	body, err := io.ReadAll(io.LimitReader(patientBody{r.Body, http.NewResponseController(w)}, wire.MaxReadRequestSize+1))
	if err != nil {
		return wire.ReadRequest{}, err
	}
	return wire.ParseReadRequest(body)
}

// readResponse gathers small answers into large writes.
type readResponse struct {
	store   *store.Store
	w       http.ResponseWriter
	pending []byte
}

func (r *readResponse) add(id wire.SegmentID, wanted wire.ReadRange) error {
	if cap(r.pending)-len(r.pending) < wire.AnswerSize {
		if err := r.flush(); err != nil {
			return err
		}
	}
	answer := wire.Answer{Status: wire.Damaged, Attempt: id.Attempt}
	file, err := r.store.Acquire(id)
	if err != nil {
		if errors.Is(err, store.ErrMissing) {
			answer.Status = wire.Missing
		}
		r.pending = answer.Append(r.pending)
		return nil
	}
	defer file.Release()

	span, err := file.Find(wanted.First, wanted.End)
	if err != nil {
		r.store.Doubt(id)
	}
	// A skip past the end means that the reader began on other bytes than these.
	if err != nil || wanted.Skip > span.Length {
		r.pending = answer.Append(r.pending)
		return nil
	}
	span.Offset, span.Length = span.Offset+wanted.Skip, span.Length-wanted.Skip
	answer.Status, answer.Digest, answer.Length = wire.Found, file.Digest, span.Length
	r.pending = answer.Append(r.pending)
	return r.addChunks(id, file, span)
}

func (r *readResponse) addChunks(id wire.SegmentID, file *store.File, span segment.Span) error {
	for span.Length > 0 {
		if len(r.pending) == cap(r.pending) {
			if err := r.flush(); err != nil {
				return err
			}
		}
		filled := len(r.pending)
		piece := int(min(span.Length, int64(cap(r.pending)-filled)))
		if err := file.Fill(r.pending[filled:filled+piece], span.Offset); err != nil {
			r.store.Doubt(id)
			return err
		}
		r.pending = r.pending[:filled+piece]
		span.Offset, span.Length = span.Offset+int64(piece), span.Length-int64(piece)
	}
	return nil
}

func (r *readResponse) flush() error {
	extendWrite(r.w)
	_, err := r.w.Write(r.pending)
	r.pending = r.pending[:0]
	return err
}
