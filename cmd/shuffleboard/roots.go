package main

// The image has no files but ours, so the public CAs that an object store needs are linked in.
import _ "golang.org/x/crypto/x509roots/fallback"
