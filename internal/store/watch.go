package store

import "payonce/internal/attempt"

// Watch signals when an attempt may have left pending or, for the empty id, when the feed has
// grown. It gives the attempt where it has it; nil means "read again". Start it before the
// first read, and call leave when done. Past the limit on waiters it returns ErrOverloaded.
func (s *Store) Watch(t *Tenant, id attempt.ID) (woken <-chan *attempt.Attempt, leave func(), err error) {
	w, err := s.hub.watch(t, id)
	if err != nil {
		return nil, nil, err
	}
	return w.woken, func() { s.hub.leave(w) }, nil
}
