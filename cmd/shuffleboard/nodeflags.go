package main

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

// parsePeers reads "n1=host:port,n2=host:port". A list that is not empty must name the node itself.
func parsePeers(list, self, scheme string) ([]wire.Member, error) {
	var members []wire.Member
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		if strings.TrimSpace(item) == "" {
			continue
		}
		member, err := parsePeer(item, scheme)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(members, func(m wire.Member) bool { return m.Name == member.Name || m.URL == member.URL }) {
			return nil, fmt.Errorf("%q repeats a name or an address", strings.TrimSpace(item))
		}
		members = append(members, member)
	}
	if len(members) > 0 && !slices.ContainsFunc(members, func(m wire.Member) bool { return m.Name == self }) {
		return nil, fmt.Errorf("the list must include this node, %q", self)
	}
	return members, nil
}

func parsePeer(item, scheme string) (wire.Member, error) {
	name, address, _ := strings.Cut(item, "=")
	name = strings.TrimSpace(name)
	address = strings.TrimRight(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(address)), scheme+"://"), "/")
	if strings.Contains(address, "://") {
		return wire.Member{}, fmt.Errorf("%q is not NAME=HOST:PORT, and this node calls its peers with %s", strings.TrimSpace(item), scheme)
	}
	parsed, err := url.Parse(scheme + "://" + address)
	if err == nil {
		_, err = strconv.ParseUint(parsed.Port(), 10, 16)
	}
	if err != nil || parsed.Host != address || parsed.Hostname() == "" {
		return wire.Member{}, fmt.Errorf("%q is not NAME=HOST:PORT", strings.TrimSpace(item))
	}
	return wire.Member{Name: name, URL: parsed.String(), State: wire.Serving}, wire.ValidateNodeName(name)
}

// parseSize reads a Kubernetes quantity, with or without a final B.
func parseSize(text string) (int64, error) {
	compact := strings.TrimSuffix(strings.Join(strings.Fields(text), ""), "B")
	size, err := resource.ParseQuantity(compact)
	// To Kubernetes "500m" is half a byte, which nobody means.
	if err != nil || size.Sign() < 0 || size.CmpInt64(1<<62) > 0 || strings.ContainsAny(compact, "mun") {
		return 0, fmt.Errorf("%q is not a size such as 500Mi, 200Gi or 2T", text)
	}
	if bytes := size.Value(); 0 < bytes && bytes < 1000 {
		return 0, fmt.Errorf("%q is not a size that a disk can mean: it lacks a unit, such as Gi", text)
	}
	return size.Value(), nil
}

func parseReserve(text string) (store.Reserve, error) {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	if !isPercent {
		size, err := parseSize(text)
		return store.Reserve{Bytes: size}, err
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := percent >= 0 && percent < 100; err != nil || !inRange {
		return store.Reserve{}, fmt.Errorf("%q is not a percentage below 100", text)
	}
	return store.Reserve{Percent: percent}, nil
}
