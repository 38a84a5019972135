package localdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// installPlaces are where packages keep Postgres off PATH. scripts/deps.sh looks in the same places.
var installPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionOutput = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// findPostgres returns the folder of the programs of the cluster's major
// version, or of the newest version when major is empty.
func findPostgres(ctx context.Context, major, cluster string) (string, error) {
	installed := installedPostgres(ctx)
	if err := context.Cause(ctx); err != nil {
		return "", err
	}
	versions := slices.Sorted(maps.Keys(installed))
	wanted, _ := strconv.Atoi(major) // 0 for a version as old as 9.6
	switch {
	case installed[wanted] != "":
		return installed[wanted], nil
	case major != "":
		return "", fmt.Errorf("the data in %s needs Postgres %s, and the installed versions are %v: install that version, or upgrade the data with pg_upgrade", cluster, major, versions)
	case len(versions) == 0:
		return "", errors.New("found no Postgres server: install it (`apt-get install postgresql` or `brew install postgresql@17`), or set DATABASE_URL")
	}
	return installed[slices.Max(versions)], nil
}

// installedPostgres maps major versions to their programs' folders. PATH wins a tie.
func installedPostgres(ctx context.Context) map[int]string {
	var programs []string
	for _, place := range installPlaces {
		matches, _ := filepath.Glob(filepath.Join(place, "postgres"))
		programs = append(programs, matches...)
	}
	if program, err := exec.LookPath("postgres"); err == nil {
		programs = append(programs, program)
	}
	installed := map[int]string{}
	for _, link := range programs {
		program, err := filepath.EvalSymlinks(link) // initdb lies beside the real file
		if err != nil {
			continue
		}
		output, _ := exec.CommandContext(ctx, program, "--version").Output()
		if match := versionOutput.FindSubmatch(output); match != nil {
			major, _ := strconv.Atoi(string(match[1]))
			installed[major] = filepath.Dir(program)
		}
	}
	return installed
}
