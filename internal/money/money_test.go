package money_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/bojanz/currency"
	"github.com/stretchr/testify/require"

	"payonce/internal/money"
)

func TestExponentsAreThoseOfISO4217(t *testing.T) {
	unusual := map[string]int{}
	for exponent, codes := range map[int]string{
		0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
		3: "BHD IQD JOD KWD LYD OMR TND",
		4: "CLF UYW",
	} {
		for code := range strings.FieldsSeq(codes) {
			unusual[code] = exponent
		}
	}
	found := map[string]int{}
	for _, code := range currency.GetCurrencyCodes() {
		if exponent := money.Currency(code).Exponent(); exponent != 2 {
			found[code] = exponent
		}
	}
	require.Equal(t, unusual, found)
}

func TestParseCurrency(t *testing.T) {
	got, err := money.ParseCurrency("eUr")
	require.NoError(t, err)
	require.Equal(t, money.Currency("EUR"), got)
	for _, code := range []string{"", "EU", "EURO", " EUR", "978", "XXX", "XAU", "DEM", "uſd", "€"} {
		_, err := money.ParseCurrency(code)
		require.Error(t, err, code)
	}
}

func TestParseIsExact(t *testing.T) {
	for _, c := range []struct {
		text, spelled string
		want          money.Money
	}{
		{"10.42", "10.42 EUR", money.Money{Minor: 1042, Currency: "EUR"}},
		{"0010.4000", "10.40 EUR", money.Money{Minor: 1040, Currency: "EUR"}},
		{"0.07", "0.07 EUR", money.Money{Minor: 7, Currency: "EUR"}},
		{"1042.00", "1042 JPY", money.Money{Minor: 1042, Currency: "JPY"}},
		{"1.5", "1.500 KWD", money.Money{Minor: 1500, Currency: "KWD"}},
		{"9999999999999.99", "9999999999999.99 EUR", money.Money{Minor: money.MaxMinor, Currency: "EUR"}},
	} {
		got, err := money.Parse(c.text, c.want.Currency)
		require.NoError(t, err, c.text)
		require.Equal(t, c.want, got)
		require.Equal(t, c.spelled, got.String())
	}
	require.Equal(t, "-0.05", money.Money{Minor: -5, Currency: "EUR"}.Decimal())
}

func TestParseRefusesWhatItWouldHaveToGuessOrRound(t *testing.T) {
	for _, text := range []string{"", ".", "1.", ".5", "-1", "+1", "1e2", "1,00", "1_0", " 1", "1 0", "1.2.3", "1.2x3", "１", "10.421", "10000000000000"} {
		_, err := money.Parse(text, "EUR")
		require.Error(t, err, text)
	}
	for _, text := range []string{"", "1.0", "-1", "1a1", "1-1", "1000000000000000", "99999999999999999999"} {
		_, err := money.ParseMinor(text, "EUR")
		require.Error(t, err, text)
	}
}

func TestOtherExponentsNeverRoundOrOverflow(t *testing.T) {
	krona := money.Money{Minor: 5, Currency: "ISK"}
	units, ok := krona.InExponent(2)
	require.True(t, ok)
	require.EqualValues(t, 500, units)
	back, ok := money.FromExponent(units, 2, "ISK")
	require.True(t, ok)
	require.Equal(t, krona, back)

	_, ok = money.FromExponent(550, 2, "ISK")
	require.False(t, ok)
	_, ok = money.Money{Minor: money.MaxMinor, Currency: "ISK"}.InExponent(2)
	require.False(t, ok)
	_, ok = money.FromExponent(money.MaxMinor+1, 2, "EUR")
	require.False(t, ok)
}

func FuzzParse(f *testing.F) {
	for i, seed := range []string{"10.42", "0", "1.500", "999999999999999", "1e3", "1.2.3"} {
		f.Add(seed, uint8(i))
	}
	currencies := []money.Currency{"EUR", "JPY", "KWD", "CLF"}
	f.Fuzz(func(t *testing.T, text string, pick uint8) {
		c := currencies[int(pick)%len(currencies)]
		got, err := money.Parse(text, c)
		if err != nil {
			return
		}
		want, ok := new(big.Rat).SetString(text)
		require.True(t, ok)
		scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(c.Exponent())), nil)
		require.Zero(t, want.Cmp(new(big.Rat).SetFrac(big.NewInt(got.Minor), scale)))
		again, err := money.Parse(got.Decimal(), c)
		require.NoError(t, err)
		require.Equal(t, got, again)
	})
}
