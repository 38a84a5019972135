package experiment

import "testing"

func TestPlaceholdersAreToldFromIDs(t *testing.T) {
	for _, id := range []string{
		"undefined", "UNDEFINED", " null\n", `"None"`, `' nil '`, "NaN", "<nil>", "(null)", "false", " ", `""`, `\N`,
		"[object Object]", "[object Promise]", "{{ user.id }}", "${userId}", "#{current_user.id}", "<%= user.id %>", "<?php echo $id ?>",
		"00000000-0000-0000-0000-000000000000",
	} {
		if !IsPlaceholder(id) {
			t.Errorf("%q was taken for an id", id)
		}
	}
	for _, id := range []string{
		"0", "000", "-1", "42", "guest", "nancy", "null@example.com", "undefined-7", "$device:1f3a",
		"{3F2504E0-4F89-11D3-9A0C-0305E82C3301}", "00000000-0000-0000-0000-000000000001",
	} {
		if IsPlaceholder(id) {
			t.Errorf("%q was taken for a placeholder", id)
		}
	}
}
