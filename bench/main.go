// Command bench measures the real allocator and worker against their speed
// targets, on a private Postgres with fsync on. It exits with 1 on a miss.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/alecthomas/kong"
)

type settings struct {
	Only     []string      `placeholder:"ROW" enum:"decide,known,new,events,events-mixed,events-counted,events-valued,experiments,pass,new-stored,lag-units,lag-events,memory,import,disk" help:"Rows to run, of ${enum}. The default is all."`
	Rounds   int           `default:"5" help:"Rounds of baseline and product for each ratio."`
	Duration time.Duration `default:"10s" help:"Length of a round. A lag row runs for twelve times as long."`
	Interval time.Duration `default:"10s" help:"The worker's interval. The targets are for its default."`
	Scale    float64       `default:"1" help:"Factor on the numbers of stored rows and experiments. The targets are for 1."`
	Baseline bool          `hidden:"" help:"Be the bare Echo server."`
}

func (s settings) Validate() error {
	if s.Rounds < 1 || s.Duration <= 0 || s.Interval <= 0 || s.Scale <= 0 {
		return fmt.Errorf("--rounds, --duration, --interval and --scale must be above 0")
	}
	return nil
}

func (s settings) scaled(count int) int { return max(int(float64(count)*s.Scale), 1) }

// result is one line of the table.
type result struct {
	work, measured, target string
	met                    bool
	detail                 string
}

// The rows that need an exact number of stored units come before those that add to them.
var rows = []struct {
	name    string
	measure func(*lab) ([]result, error)
}{
	{"decide", (*lab).decide},
	{"known", (*lab).knownUnits},
	{"new", (*lab).newUnits},
	{"events", (*lab).uncountedEvents},
	{"events-mixed", (*lab).mixedEvents},
	{"events-counted", (*lab).countedEvents},
	{"events-valued", (*lab).valuedEvents},
	{"experiments", (*lab).idleExperiments},
	{"pass", (*lab).passByStored},
	{"new-stored", (*lab).newUnitsAmongStored},
	{"lag-units", (*lab).lagUnderUnits},
	{"lag-events", (*lab).lagUnderEvents},
	{"memory", (*lab).servingMemory},
	{"import", (*lab).importMemory},
	{"disk", (*lab).diskPerRow},
}

func main() {
	var s settings
	command := kong.Parse(&s, kong.Name("bench"), kong.Description("Measures Temper against its speed targets."))
	if s.Baseline {
		command.FatalIfErrorf(serveBaseline())
		return
	}
	command.FatalIfErrorf(run(s))
}

func run(s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	l, err := openLab(ctx, s)
	if err != nil {
		return err
	}
	defer l.close()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "\n%d cores, scale %g, interval %v, %d rounds of %v; a ratio is the median (lowest to highest)\n\n",
		runtime.NumCPU(), s.Scale, s.Interval, s.Rounds, s.Duration)
	fmt.Fprintln(table, "work\tmeasured\ttarget\t\tdetail")
	missed := 0
	for _, row := range rows {
		if len(s.Only) > 0 && !slices.Contains(s.Only, row.name) {
			continue
		}
		progress("%s", row.name)
		results, err := row.measure(l)
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		for _, r := range results {
			verdict := "met"
			if r.target == "" {
				verdict = "no target"
			} else if !r.met {
				verdict, missed = "MISSED", missed+1
			}
			progress("  %s: %s, %s; %s", r.work, r.measured, verdict, r.detail)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", r.work, r.measured, r.target, verdict, r.detail)
		}
	}
	if missed > 0 {
		return fmt.Errorf("%d targets missed", missed)
	}
	return nil
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// series holds one figure from each round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[len(s)/2] + sorted[(len(s)-1)/2]) / 2
}

func (s series) over(base series) series {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / base[i]
	}
	return ratios
}

func (s series) String() string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", s.median(), slices.Min(s), slices.Max(s))
}

func (s series) atLeast(target float64, work, detail string) result {
	return result{work, s.String(), fmt.Sprintf("≥ %.2f", target), s.median() >= target, detail}
}

func (s series) atMost(target float64, work, detail string) result {
	return result{work, s.String(), fmt.Sprintf("≤ %.2f", target), s.median() <= target, detail}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
