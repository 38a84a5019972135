package storage

import (
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// textArrayCodec sends a []string with one allocation. pgx makes one for each
// element and regrows its buffer as it goes, which was most of a worker's garbage.
type textArrayCodec struct{ pgtype.Codec }

func registerTextArray(types *pgtype.Map) {
	plain, _ := types.TypeForOID(pgtype.TextArrayOID)
	types.RegisterType(&pgtype.Type{Name: plain.Name, OID: plain.OID, Codec: textArrayCodec{plain.Codec}})
}

func (c textArrayCodec) PlanEncode(types *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.([]string); ok && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.Codec.PlanEncode(types, oid, format, value)
}

func (textArrayCodec) Encode(value any, buf []byte) ([]byte, error) {
	const dimensions, hasNulls, firstIndex = 1, 0, 1
	texts := value.([]string)
	header := [...]uint32{dimensions, hasNulls, pgtype.TextOID, uint32(len(texts)), firstIndex}
	size := 4 * (len(header) + len(texts))
	for _, text := range texts {
		size += len(text)
	}
	buf = slices.Grow(buf, size)
	for _, word := range header {
		buf = binary.BigEndian.AppendUint32(buf, word)
	}
	for _, text := range texts {
		buf = append(binary.BigEndian.AppendUint32(buf, uint32(len(text))), text...)
	}
	return buf, nil
}
