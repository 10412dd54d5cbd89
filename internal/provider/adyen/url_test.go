package adyen

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestURLMayLeaveOutTheVersion(t *testing.T) {
	for _, tail := range []string{"", "/", "/v72", "/v72/"} {
		base, err := baseURL("https://adyen.invalid/checkout" + tail)
		require.NoError(t, err)
		require.Equal(t, "https://adyen.invalid/checkout/v72", base)
	}
}
