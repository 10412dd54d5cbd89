package console

import (
	"math"
	"strconv"
)

// A tone is a CSS class that colours badges, banners and bars alike.
type tone string

const (
	good  tone = "good"
	bad   tone = "bad"
	doubt tone = "doubt"
	busy  tone = "busy"
	idle  tone = "idle"
)

// A percent is an SVG length. Charts use no other, so they stretch to any width while their text keeps its size.
type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// A part is one coloured share of a column or meter.
type part struct {
	Tone  tone
	Value float64
}

// A column is one period's parts, from the bottom up.
type column struct {
	Label, Tip string
	Parts      []part
}

// A span places a part along a column or meter.
type span struct {
	Tone        tone
	Start, Size percent
}

type bar struct {
	X, Width percent
	Tip      string
	Spans    []span
}

type tick struct {
	At    percent
	Label string
	Minor bool // left out on a narrow screen
}

// A chart is a stacked bar chart, laid out for the "chart" template.
type chart struct {
	Title   string
	Bars    []bar
	Grid    []tick
	Periods []tick
}

const (
	chartLabels = 6
	gridSteps   = 2
	barFill     = 0.72 // of a column's width
	leastHeight = 1.2  // percent, so that one failure shows beside a million successes
)

func newChart(title string, columns []column, axisLabel func(float64) string) chart {
	var tallest float64
	for _, c := range columns {
		tallest = max(tallest, total(c.Parts))
	}
	step := roundUp(tallest / gridSteps)
	out := chart{Title: title}
	for i := range gridSteps + 1 {
		out.Grid = append(out.Grid, tick{At: 100 - percent(100*i)/gridSteps, Label: axisLabel(step * float64(i))})
	}
	width, every := 100/percent(len(columns)), (len(columns)+chartLabels-1)/chartLabels
	for i, c := range columns {
		middle := width * (percent(i) + 0.5)
		b := bar{X: middle - width*barFill/2, Width: width * barFill, Tip: c.Tip}
		top := percent(100)
		for _, p := range c.Parts {
			if p.Value > 0 {
				height := max(leastHeight, percent(100*p.Value/(step*gridSteps)))
				top -= height
				b.Spans = append(b.Spans, span{p.Tone, top, height})
			}
		}
		out.Bars = append(out.Bars, b)
		if back := len(columns) - 1 - i; back%every == 0 {
			out.Periods = append(out.Periods, tick{At: middle, Label: c.Label, Minor: back/every%2 == 1})
		}
	}
	return out
}

// roundUp gives the least round whole number that is at least v.
func roundUp(v float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(v, 1))))
	for _, multiple := range []float64{1, 1.5, 2, 2.5, 3, 4, 5, 6, 8} {
		if round := math.Ceil(unit * multiple); round >= v {
			return round
		}
	}
	return unit * 10
}

// meter lays parts side by side over the full width.
func meter(parts ...part) []span {
	var spans []span
	var start percent
	whole := total(parts)
	for _, p := range parts {
		if p.Value > 0 {
			size := percent(100 * p.Value / whole)
			spans = append(spans, span{p.Tone, start, size})
			start += size
		}
	}
	return spans
}

func total(parts []part) float64 {
	var sum float64
	for _, p := range parts {
		sum += p.Value
	}
	return sum
}
