.PHONY: bench

bench: servers ## Measure the real programs against their speed targets; BENCH='--only page,unit --rounds 3' picks rows
	go run ./bench $(BENCH)
