package report

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"payonce/internal/attempt"
	"payonce/internal/config"
	"payonce/internal/money"
)

const (
	idA = "pa_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	idB = "pa_bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

	httpHeader = "key,id,status,amount,currency,fee,date\n"
)

func eur(minor int64) money.Money { return money.Money{Minor: minor, Currency: "EUR"} }

func readAll(file string, provider config.ProviderType, hints Hints) (Summary, []Row, error) {
	summary, err := Survey(strings.NewReader(file), provider, hints)
	if err != nil {
		return summary, nil, err
	}
	reader, err := NewReader(strings.NewReader(file), provider, summary.Hints)
	var rows []Row
	for err == nil {
		var row Row
		if row, err = reader.Next(); err == nil {
			rows = append(rows, row)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return summary, rows, err
}

func mustRead(t *testing.T, file string, provider config.ProviderType) []Row {
	t.Helper()
	_, rows, err := readAll(file, provider, Hints{})
	require.NoError(t, err)
	return rows
}

func TestTheFormsPeopleSaveGiveTheSameRow(t *testing.T) {
	plain := httpHeader + idA + ",p1,succeeded,1234.50,EUR,0.30,2026-03-28T14:05:00Z\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
	require.NoError(t, err)
	for name, file := range map[string]string{
		"plain":          plain,
		"BOM":            "\ufeff" + plain,
		"CRLF":           strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(plain, "\n", "\r"),
		"no last break":  strings.TrimSpace(plain),
		"UTF-16 tabs":    utf16,
		"padded":         strings.ReplaceAll(plain, ",", " , "),
		"title rows":     "sep=,\n\"March \"\"report\nkey,id,status\n,,,\n\n" + strings.Replace(plain, "\n", "\n,,,,,,\n\n", 2),
		"German":         "Key;ID;Status;Amount;Currency;Fee;Date\n" + idA + ";p1;Succeeded;1.234,50 €;eur;0,3;28.03.2026 14:05\n",
		"American":       httpHeader + idA + `,"=""p1""",SUCCEEDED,"EUR 1,234.5",EUR,.30,3/28/26 2:05 PM` + "\n",
		"reordered":      "date,note,currency,fee,amount,status,id,key\n2026-03-28 15:05:00+01:00,\"a\nb \xe9\",EUR,0.300,1234.5000,succeeded,p1," + strings.ToUpper(idA) + "\n",
		"serial date":    httpHeader + idA + ",p1,succeeded,1'234.50,EUR,0.30,46109.586805556,,\n",
		"month in words": httpHeader + idA + ",p1,succeeded,1 234.50,EUR,0.30,\"Mar 28, 2026 15:05 CET\"\n",
	} {
		t.Run(name, func(t *testing.T) {
			rows := mustRead(t, file, config.HTTP)
			require.Len(t, rows, 1)
			rows[0].Line, rows[0].Type = 0, ""
			require.Equal(t, Row{
				Subject: Operation, At: time.Date(2026, 3, 28, 14, 5, 0, 0, time.UTC), AttemptID: idA, ProviderRef: "p1",
				Finding: attempt.FoundSucceeded, Amount: eur(123450), Settlement: Settlement{Fee: eur(30)},
			}, rows[0])
		})
	}
}

func TestAnAmbiguousCellIsSettledByTheFileOrAHintAndNeverGuessed(t *testing.T) {
	line := func(amount, currency, date string) string {
		return "k,p,succeeded,\"" + amount + "\"," + currency + ",," + date + "\n"
	}
	feb1, jan2 := time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC), time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		rows  string
		hints Hints
		minor int64
		at    time.Time
		fault string
	}{
		"number alone":  {rows: line("1.230", "EUR", ""), fault: `row 2, column "amount": "1.230" is ambiguous`},
		"yen alone":     {rows: line("1,000", "JPY", ""), fault: "decimal=point or decimal=comma"},
		"mixed marks":   {rows: line("1.230", "EUR", "") + line("1.5", "EUR", "") + line("1,5", "EUR", ""), fault: "row 2"},
		"a later point": {rows: line("1.230", "EUR", "") + line("1.5", "EUR", ""), minor: 123},
		"a later comma": {rows: line("1.234", "EUR", "") + line("1,5", "EUR", ""), minor: 123400},
		"hinted comma":  {rows: line("1.234", "EUR", ""), hints: Hints{Decimal: Comma}, minor: 123400},
		"dinars":        {rows: line("1.250", "KWD", ""), minor: 1250},
		"date alone":    {rows: line("1", "EUR", "01/02/2026"), fault: `row 2, column "date": "01/02/2026" is ambiguous`},
		"a later day":   {rows: line("1", "EUR", "01/02/2026") + line("1", "EUR", "13/02/2026"), minor: 100, at: feb1},
		"a later month": {rows: line("1", "EUR", "01/02/2026") + line("1", "EUR", "01/13/2026"), minor: 100, at: jan2},
		"hinted month":  {rows: line("1", "EUR", "01/02/2026"), hints: Hints{DateOrder: MonthFirst}, minor: 100, at: jan2},
		"zone of many":  {rows: line("1", "EUR", "2026-01-01 18:00 CST"), fault: "time_zone"},
		"hinted zone":   {rows: line("1", "EUR", "2026-01-01 18:00 CST"), hints: Hints{TimeZone: "America/Chicago"}, minor: 100, at: jan2},
	} {
		t.Run(name, func(t *testing.T) {
			_, rows, err := readAll(httpHeader+test.rows, config.HTTP, test.hints)
			if test.fault != "" {
				require.ErrorContains(t, err, test.fault)
				return
			}
			require.NoError(t, err)
			require.Equal(t, test.minor, rows[0].Amount.Minor)
			require.Equal(t, test.at, rows[0].At)
		})
	}
}

func TestABadRowIsNamedAndItsNeighboursAreRead(t *testing.T) {
	for row, problem := range map[string]string{
		"k,p,succeeded,7.455,EUR":               `column "amount": "7.455" cannot be booked`,
		"k,p,succeeded,1e3,EUR":                 `"1e3" is not a number`,
		"k,p,succeeded,USD 5.00,EUR":            "is not a number",
		"k,p,succeeded,,EUR":                    `column "amount"`,
		"k,p,succeeded,5,XYZ":                   `column "currency"`,
		"k,p,paid,5,EUR":                        `column "status"`,
		"k,p,,5,EUR":                            `column "status"`,
		"k,p\x00,succeeded,5,EUR":               `column "id"`,
		"k,p,succeeded,5,EUR,,2026-02-30":       `column "date"`,
		"k,p,succeeded,5,25,EUR,0.1,2026-02-01": "8 cells",
		`k,p",succeeded,5,EUR`:                  "quote",
	} {
		good := "k,p,succeeded,1.00,EUR\n"
		rows := mustRead(t, "Title\n"+httpHeader+good+"\n"+row+"\n"+good, config.HTTP)
		require.Len(t, rows, 3, row)
		require.Contains(t, rows[1].Problem, problem)
		require.Equal(t, []int{3, 5, 6}, []int{rows[0].Line, rows[1].Line, rows[2].Line})
		require.Empty(t, rows[1].Finding, row)
		require.Equal(t, eur(100), rows[2].Amount)
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	for _, test := range []struct {
		provider    config.ProviderType
		file, fault string
	}{
		{config.HTTP, "key,status,amount,currency\n", `row 1: the http protocol's report needs the column "id"`},
		{config.Stripe, "balance_transaction_id,currency,gross,fee,net,reporting_category\n", `"payment_intent_id" or "payment_metadata[payonce_attempt]"`},
		{config.Adyen, httpHeader, "the provider is of type adyen"},
		{config.HTTP, "hello\n", "no header"},
		{config.HTTP, "PK\x03\x04", "workbook"},
		{config.HTTP, "key,id,status,amount,Amount,currency\n", "twice"},
		{config.HTTP, httpHeader + "k,\"p,succeeded,1,EUR\nk,p,succeeded,1,EUR\n", "row 2: a quoted cell is not closed"},
		{config.HTTP, httpHeader + "k,\"" + strings.Repeat("x\n", MaxRowBytes), "row 2: the row is longer"},
		{config.HTTP, httpHeader + strings.Repeat("x", 2*MaxRowBytes), "row 2: the row is longer"},
		{config.HTTP, httpHeader + "k,p,succeeded,x,EUR\n", "no row of the file can be read"},
	} {
		_, _, err := readAll(test.file, test.provider, Hints{})
		var fault *Error
		require.ErrorAs(t, err, &fault, test.fault)
		require.ErrorContains(t, err, test.fault)
	}
}

func TestABrokenSourceIsNotTheFilesFault(t *testing.T) {
	broken := errors.New("connection lost")
	for _, rows := range []int{1, 10_000} {
		file := httpHeader + strings.Repeat("k,p,succeeded,1,EUR\n", rows) + `k,"p`
		_, err := Survey(io.MultiReader(strings.NewReader(file), iotest.ErrReader(broken)), config.HTTP, Hints{})
		require.ErrorIs(t, err, broken)
	}
}

func TestTotalsAndRepeatedHeadersAreCountedAsOther(t *testing.T) {
	rows := mustRead(t, httpHeader+httpHeader+"Total,,,12.00,\n", config.HTTP)
	require.Equal(t, []Row{{Line: 2, Type: "header"}, {Line: 3}}, rows)
}

func TestAnySumSurvivesAnySpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sum := money.Money{
			Minor:    rapid.Int64Range(1, money.MaxMinor).Draw(t, "minor"),
			Currency: rapid.SampledFrom([]money.Currency{"EUR", "JPY", "KWD"}).Draw(t, "currency"),
		}
		style := rapid.SampledFrom([][2]string{{".", ""}, {".", ","}, {".", "'"}, {",", ""}, {",", "."}, {",", "\u00a0"}}).Draw(t, "style")
		whole, fraction, marked := strings.Cut(sum.Decimal(), ".")
		for i := len(whole) - 3; i > 0; i -= 3 {
			whole = whole[:i] + style[1] + whole[i:]
		}
		if marked {
			whole += style[0] + fraction
		}
		file := "key;id;status;amount;currency\nk;p;succeeded;" + whole + ";" + string(sum.Currency)
		_, rows, err := readAll(file, config.HTTP, Hints{})
		if err != nil {
			require.ErrorContains(t, err, "ambiguous")
			_, rows, err = readAll(file, config.HTTP, Hints{Decimal: map[string]Decimal{".": Point, ",": Comma}[style[0]]})
		}
		require.NoError(t, err)
		require.Equal(t, sum, rows[0].Amount)
	})
}

func FuzzReader(f *testing.F) {
	for _, file := range []string{
		httpHeader + idA + ",p,succeeded,\"1,234.50\",EUR,(0.3),1/2/26 3:04 PM\n", stripeItemizedFile, stripeBalanceFile,
		stripePaymentsFile, adyenSettlementFile, adyenAccountingFile,
	} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		for _, provider := range []config.ProviderType{config.HTTP, config.Stripe, config.Adyen} {
			summary, rows, err := readAll(file, provider, Hints{})
			if err != nil {
				var fault *Error
				require.ErrorAs(t, err, &fault)
				requireStorable(t, err.Error())
				continue
			}
			require.Len(t, rows, summary.Rows)
			line := 0
			for _, row := range rows {
				require.Greater(t, row.Line, line)
				line = row.Line
				requireStorable(t, row.Problem+row.Type+row.ProviderRef+row.Alias+row.ReversalID+row.Settlement.PayoutID)
				if row.Finding != "" {
					require.Empty(t, row.Problem)
					require.GreaterOrEqual(t, row.Amount.Minor, int64(0))
				}
			}
		}
	})
}

func requireStorable(t *testing.T, text string) {
	t.Helper()
	require.True(t, utf8.ValidString(text) && !strings.Contains(text, "\x00") && len(text) < 2000, "%q", text)
}

func FuzzCell(f *testing.F) {
	for _, cell := range []string{"1,234.50", "(€ 5)", "-", "3/28/26 2:05 PM", "46109,5", "2026-03-28T14:05+01"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		digits := func(s string) string {
			return strings.TrimLeft(strings.Map(func(r rune) rune {
				if r < '0' || r > '9' {
					return -1
				}
				return r
			}, s), "0")
		}
		n := splitNumber(cell, "EUR")
		for _, reading := range []string{n.point, n.comma} {
			if reading != "" {
				require.Equal(t, digits(cell), digits(reading))
			}
		}
		if m := splitMoment(cell); !m.dayFirst.IsZero() && !m.monthFirst.IsZero() {
			require.Equal(t, m.dayFirst.Year(), m.monthFirst.Year())
		}
	})
}
