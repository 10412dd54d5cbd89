package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"

	"payonce/bench/internal/peer"
	"payonce/bench/internal/provider"
)

// childCommand makes this binary the provider or a peer, so that each has a process of its own.
const childCommand = "child"

// runChild takes a role and an address, and for a peer the provider's URL and a pool size.
func runChild(ctx context.Context, args []string) error {
	if len(args) < 2 {
		return fmt.Errorf("%s is started by bench itself", childCommand)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		// Standard input closes when the parent ends, however it ends.
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", args[1])
	if err != nil {
		return err
	}
	if len(args) < 4 {
		return provider.Serve(ctx, listener)
	}
	pool, err := strconv.ParseInt(args[3], 10, 32)
	if err != nil {
		return err
	}
	return peer.Serve(ctx, listener, peer.Config{
		Kind: peer.Kind(args[0]), DatabaseURL: os.Getenv("DATABASE_URL"), ProviderURL: args[2], PoolSize: int32(pool),
	})
}
