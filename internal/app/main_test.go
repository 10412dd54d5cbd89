package app_test

import (
	"testing"

	"payonce/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }
