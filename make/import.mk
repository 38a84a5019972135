.PHONY: bench-csv fuzz-csv

bench-csv: ## Measure how fast CSV files are read
	go test ./internal/formats/csvimport -run '^$$' -bench Reader

fuzz-csv: ## Fuzz the CSV reader for a few minutes
	go test ./internal/formats/csvimport -run '^$$' -fuzz FuzzReader -fuzztime 3000000x -fuzzminimizetime 100x
	go test ./internal/formats/csvimport -run '^$$' -fuzz FuzzAgainstTheStandardLibrary -fuzztime 3000000x -fuzzminimizetime 100x
