package study

import (
	"encoding/csv"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// WriteTables writes the tables as aligned text.
func (r Result) WriteTables(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, table := range r.Tables {
		fmt.Fprintf(aligned, "%s\n\n", table.Title)
		for _, cells := range table.Rows {
			fmt.Fprintln(aligned, strings.Join(cells, "\t"))
		}
		fmt.Fprintln(aligned)
	}
	return aligned.Flush()
}

// WriteCSV writes every point of the plot.
func (r Result) WriteCSV(w io.Writer) error {
	records := [][]string{{"panel", "series", "x", "y", "low", "high"}}
	for _, panel := range r.Panels {
		for _, s := range panel.Series {
			for i := range s.X {
				record := []string{panel.Title, s.Name, "", "", "", ""}
				for k, column := range [][]float64{s.X, s.Y, s.Low, s.High} {
					if column != nil {
						record[2+k] = strconv.FormatFloat(column[i], 'g', 8, 64)
					}
				}
				records = append(records, record)
			}
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// WriteSVG draws the panels side by side.
func (r Result) WriteSVG(w io.Writer) error {
	const width, height, gap = 13 * vg.Centimeter, 11 * vg.Centimeter, 5 * vg.Millimeter
	canvas := vgsvg.New(width*vg.Length(len(r.Panels)), height)
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	tiles := draw.Tiles{Rows: 1, Cols: len(r.Panels), PadX: 2 * gap, PadTop: gap, PadBottom: gap, PadLeft: gap, PadRight: gap}
	for i, panel := range r.Panels {
		p, err := panel.plot()
		if err != nil {
			return fmt.Errorf("plotting %q: %w", panel.Title, err)
		}
		p.Draw(tiles.At(page, i, 0))
	}
	_, err := canvas.WriteTo(w)
	return err
}

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.NRGBA{{R: 213, G: 94, A: 255}, {R: 230, G: 159, A: 255}, {G: 114, B: 178, A: 255}, {G: 158, B: 115, A: 255}}

// logFloor is where a logarithmic axis draws what is smaller, such as a regret of zero.
const logFloor = 1e-4

func (panel Panel) plot() (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = panel.Title, panel.XLabel, panel.YLabel
	p.Legend.Top, p.Legend.Left, p.Legend.TextStyle.Font.Size = panel.LegendTop, panel.Log, 10
	if panel.LegendTop {
		p.Legend.XOffs = -4 * vg.Centimeter
	}
	if panel.Diagonal {
		diagonal := plotter.NewFunction(func(x float64) float64 { return x })
		diagonal.Color, diagonal.Dashes = color.Gray{Y: 150}, plotutil.Dashes(1)
		p.Add(diagonal)
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, 1, 0, 1
	}
	for i, s := range panel.Series {
		if err := panel.addSeries(p, s, i); err != nil {
			return nil, err
		}
	}
	if panel.Log {
		// gonum's own log scale misplaces the axis label, and squashes the plot to fit it.
		p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(powersOfTen), plot.TickerFunc(powersOfTen)
		p.X.Min, p.Y.Min, p.Y.Max = math.Floor(p.X.Min), p.Y.Min-0.6, math.Ceil(p.Y.Max)
		p.Y.Label.Text += fmt.Sprintf("\nanything smaller is drawn at %v", logFloor)
	}
	return p, nil
}

func powersOfTen(low, high float64) (ticks []plot.Tick) {
	for power := math.Ceil(low); power <= high; power++ {
		ticks = append(ticks, plot.Tick{Value: power, Label: strconv.FormatFloat(math.Pow10(int(power)), 'f', -1, 64)})
	}
	return ticks
}

func (panel Panel) addSeries(p *plot.Plot, s Series, index int) error {
	points := func(ys []float64) (xys plotter.XYs) {
		for i, y := range ys {
			x := s.X[i]
			if panel.Log {
				x, y = math.Log10(x), math.Log10(max(y, logFloor))
			}
			xys = append(xys, plotter.XY{X: x, Y: y})
		}
		return xys
	}
	colour := palette[index%len(palette)]
	if s.Low != nil {
		upper := points(s.High)
		slices.Reverse(upper)
		band, err := plotter.NewPolygon(append(points(s.Low), upper...))
		if err != nil {
			return err
		}
		band.Color, band.Width = color.NRGBA{R: colour.R, G: colour.G, B: colour.B, A: 35}, 0
		p.Add(band)
	}
	line, marks, err := plotter.NewLinePoints(points(s.Y))
	if err != nil {
		return err
	}
	line.Color, line.Width, marks.Color, marks.Shape = colour, 1.3, colour, plotutil.Shape(index)
	p.Add(line, marks)
	p.Legend.Add(s.Name, line, marks)
	return nil
}
