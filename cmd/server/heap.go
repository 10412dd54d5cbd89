package main

// ballast makes the collector wait for this much more garbage. Our live heap is a few megabytes, so
// it would otherwise run many times a second under load. The pages are never touched, and so never resident.
var ballast []byte

func spaceCollections() { ballast = make([]byte, 32<<20) }
