package wire

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// ObjectStoreName stands for the bucket among the silent members of Locations. No node can have this name.
const ObjectStoreName = "(object store)"

// ObjectStoreState is how the bucket answers one node.
type ObjectStoreState struct {
	// Problem is empty while the bucket works.
	Problem string `json:"problem,omitempty"`
}

// Offload asks a holder to upload segments. The answer lists those that it cannot.
type Offload struct {
	Attempts []int64 `json:"attempts"`
}

// Objects tells a node of objects that it is to look after, by their keys beneath the cluster's prefix.
type Objects struct {
	Keys []string `json:"keys"`
}

// Offload has the daemon upload segments soon, and returns those that it will not.
func (c *Client) Offload(ctx context.Context, node string, shuffle ShuffleID, attempts []int64) (declined []int64, err error) {
	var answer Offload
	err = c.callJSON(ctx, http.MethodPost, node+shuffle.path()+"/offload", Offload{attempts}, &answer)
	return answer.Attempts, err
}

// ReadObject fills the buffer from an object, through the daemon's cache.
func (c *Client) ReadObject(ctx context.Context, node string, shuffle ShuffleID, name string, buffer []byte, offset int64) error {
	target := fmt.Sprintf("%s%s/objects/%s?offset=%d&length=%d", node, shuffle.path(), name, offset, len(buffer))
	body, err := c.send(ctx, http.MethodGet, target, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.ReadFull(body, buffer)
	return err
}

// AssignObjects has the daemon report objects to the survey, and delete them when their app or shuffle ends.
func (c *Client) AssignObjects(ctx context.Context, node string, keys []string) error {
	return c.callJSON(ctx, http.MethodPut, node+"/v1/admin/objects", Objects{keys}, nil)
}

// EmptyBucket deletes all of the cluster's objects. With many it is refused as busy, and goes on when it is repeated.
func (c *Client) EmptyBucket(ctx context.Context, node string) error {
	return c.call(ctx, http.MethodDelete, node+"/v1/admin/objects", nil, nil)
}
