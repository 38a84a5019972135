.PHONY: bench

bench: servers ## Measure the real programs against their speed targets; BENCH='--only known,new --rounds 3' picks rows
	go run ./bench $(BENCH)
