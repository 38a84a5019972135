# `make generate` checks queries/*.sql against the schema, and writes the Go that runs them.
version: "2"
sql:
  - engine: postgresql
    schema: [../../migrations, queries/temporary/staged.sql]
    queries: queries
    gen:
      go:
        package: queries
        out: queries
        sql_package: pgx/v5
        output_files_suffix: .gen.go
        output_db_file_name: db.gen.go
        output_models_file_name: models.gen.go
        emit_exported_queries: true
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 4
        overrides:
          - { db_type: timestamptz, go_type: time.Time }
          - { db_type: timestamptz, nullable: true, go_type: { import: time, type: Time, pointer: true } }
