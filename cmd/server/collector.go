package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	garbageBytes      = 36 << 20
	minGarbagePercent = 15
	leastLiveBytes    = 4 << 20 // as Go assumes
)

// paceCollector allows about the same garbage whatever is live. Go's default allows as much as is
// live, which collects many times a second with few connections, and doubles memory with thousands.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(live)
	size := max(leastLiveBytes, live[0].Value.Uint64()+live[1].Value.Uint64())
	debug.SetGCPercent(max(minGarbagePercent, int(100*garbageBytes/size)))
	// Nothing refers to this pointer, so the next collection calls back.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
