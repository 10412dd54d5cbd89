package app

import (
	"net/http"
	"net/http/pprof"
)

func (a *App) route(routes, pages http.Handler) http.Handler {
	mux := http.NewServeMux()
	if a.API {
		mux.Handle("/", routes)
		mux.Handle("/console", pages)
		mux.Handle("/console/", pages)
	} else {
		mux.Handle("/healthz", routes)
		mux.Handle("/readyz", routes)
	}
	for prefix, handler := range a.Mounts {
		mux.Handle(prefix+"/", http.StripPrefix(prefix, handler))
	}
	return mux
}

func (a *App) routeMetrics() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", a.metrics.Handler(a.Store, func(err error) { a.Log.Warn("a scrape could not read the database", "error", err) }))
	if a.Pprof {
		// Not pprof.Cmdline: the arguments may hold the database's password.
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return mux
}
