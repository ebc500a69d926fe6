// Package wire holds the messages of the daemons' HTTP protocol, and a client for its calls.
// docs/protocol.md is the reference.
package wire

// NodeState says whether a node takes new data. It serves reads in every state.
type NodeState string

// The states of a node.
const (
	Serving NodeState = "Serving"
	Leaving NodeState = "Leaving"
	// Full appears only in a node's own summary.
	Full NodeState = "Full"
	// Evacuated appears only in a survey's report, for a leaving node whose data has enough copies elsewhere.
	Evacuated NodeState = "Evacuated"
)

// Member is one daemon of a cluster. Its name outlives its URL.
type Member struct {
	Name  string    `json:"name"`
	URL   string    `json:"url"`
	Zone  string    `json:"zone,omitempty"`
	State NodeState `json:"state"`
}

// Membership is a cluster as one daemon sees it.
type Membership struct {
	Self    string   `json:"self"`
	Copies  int      `json:"copies"`
	Members []Member `json:"members"`
	// ServerName is in every member's certificate. If it is empty, the host in the member's URL is.
	ServerName string `json:"serverName,omitempty"`
}
