version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    depguard:
      rules:
        databases:
          files:
            - $all
            - "!$test"
            - "!**/internal/storage/**"
            - "!**/internal/testkit/**"
            - "!**/bench/**"
          deny:
            - pkg: github.com/jackc/pgx
              desc: only storage, testkit and the benchmark talk to Postgres
            - pkg: github.com/redis/go-redis
              desc: only storage and testkit talk to Redis
        echo:
          files:
            - $all
            - "!**/internal/httpapi/**"
            - "!**/internal/dashboard/**"
            - "!**/bench/**"
          deny:
            - pkg: github.com/labstack/echo
              desc: only httpapi, dashboard and the benchmark's baseline use Echo
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments
  exclusions:
    presets:
      - std-error-handling
    paths:
      - node_modules

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [temper]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
