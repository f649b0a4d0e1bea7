#include "expr/expr.h"
#include "file/reference.h"
#include "support/unit.h"

static const char SCOPE[] =
    "{'params': {'n': 3, 'half': 0.5, 'two': 2.0, 'on': true, 'name': 'eu', 'list': [1, 2, 3],"
    "            'none': null, 'my-key': 7, 'if': 1, 'min': -9223372036854775808,"
    "            'nul': 'n\\u0000x', 'tricky': '$(HOME) $$ ${{ params.n }}'},"
    " 'steps': {'1st': {'outputs': {'rows': [4, null]}}, 'skipped': {'outputs': null}},"
    " 'item': {'a': {'b': 1}}, 'index': 1}";

typedef struct {
    const char *source, *expected;
} Case;

static const Expr *compile(Arena *arena, const char *source, Error *error) {
    return expr_compile(arena, json_new_string(arena, source), error);
}

static const Json *value_in(Arena *arena, const Json *scope, const char *source) {
    Error error;
    const Json *value = NULL;
    const Expr *expr = compile(arena, source, &error);
    if (!expr || !expr_evaluate(arena, expr, scope, &(size_t){0}, &value, &error))
        fail_msg("%.200s: %s", source, error.message);
    return value;
}

static const char *compile_error(Arena *arena, const char *source) {
    Error error = {0};
    if (compile(arena, source, &error))
        fail_msg("%.200s compiled", source);
    return text_copy(arena, error.message);
}

static const char *evaluation_error(Arena *arena, const Json *scope, const char *source) {
    Error error = {0};
    const Json *value = NULL;
    const Expr *expr = compile(arena, source, &error);
    if (!expr || expr_evaluate(arena, expr, scope, &(size_t){0}, &value, &error))
        fail_msg("%.200s: no error in evaluation (%s)", source, error.message);
    return text_copy(arena, error.message);
}

static const char *repeat(Arena *arena, const char *text, size_t count) {
    Builder out = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        builder_add(&out, text);
    return builder_text(&out);
}

static void a_number_that_would_change_is_refused(void **state) {
    static const char *const SOURCES[] = {
        "9007199254740993 + 0.5",    "9007199254740993 * 1.5",
        "9223372036854775807 / 2",   "1e19 % 7",
        "1e-200 * 1e-200",           "int(1.2345678901234567e18)",
        "1767225600999999999 / 1e9",
    };
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++)
        assert_contains(evaluation_error(*state, NULL, SOURCES[i]), i == 4 ? "too small" : "exact");
    assert_contains(compile_error(*state, "9007199254740993.0"), "cannot be kept exactly");
    assert_contains(compile_error(*state, "1e-400"), "cannot be kept exactly");
}

static const Case VALUES[] = {
    {"null", "null"},
    {" true\n", "true"},
    {"1.5e3", "1500"},
    {"1e-2", "0.01"},
    {"string([1e-5, 1e-7, 1e18, 1e20])",
     "'[0.00001,1e-7,1000000000000000000,100000000000000000000]'"},
    {"10000000000000001 == 1e16", "false"},
    {"10000000000000001 > 1e16", "true"},
    {"9223372036854775807 < 9223372036854775808.0", "true"},
    {"int(1767225600123456789 / 1e9)", "1767225600"},
    {"int(1e18)", "1000000000000000000"},
    {"1234567890123456800 * 0.5", "6.172839450617284e17"},
    {"'it\\'s \\\\ \\n'", "'it`s \\\\ \\n'"},
    {"''", "''"},
    {"[1, 'a', [], {},]", "[1, 'a', [], {}]"},
    {"{a: 1, 'b c': {d: null}}", "{'a': 1, 'b c': {'d': null}}"},
    {"params.my-key", "7"},
    {"params['my-key'] - params.n", "4"},
    {"params.if", "1"},
    {"steps.1st.outputs.rows[index - 1]", "4"},
    {"steps.skipped.outputs.rows[3].x", "null"},
    {"item.missing.deeper", "null"},
    {"(item.a).b", "1"},
    {"params.list[2.0]", "3"},
    {"params[params.nul]", "null"},
    {"params.tricky", "'$(HOME) $$ ${{ params.n }}'"},
    {"1 + 2 * 3 - 4", "3"},
    {"(1 + 2) * -3", "-9"},
    {"10 - 3 - 2", "5"},
    {"size(params.list)-1", "2"},
    {"7 / 2", "3.5"},
    {"9007199254740993 * 3 / 3", "9007199254740993"},
    {"9007199254740993 * params.two", "18014398509481986"},
    {"[7 % 3, -7 % 3, 7 % -3, 5.5 % 2, -0.5 % 2, params.min % -1]", "[1, 2, -2, 1.5, 1.5, 0]"},
    {"'a' + 'b' + params.name", "'abeu'"},
    {"params.list + [4] + params.list", "[1, 2, 3, 4, 1, 2, 3]"},
    {"1.0 == 1 and params.two == 2 and [1.0] == [1]", "true"},
    {"{a: 1, b: 2} == {b: 2, a: 1}", "true"},
    {"'1' == 1 or null == false or params.none != null", "false"},
    {"[1 < 2, 2 < 2, 2 <= 2, 3 <= 2, 3 > 2.5, 2 > 2, 2 >= 2, 1 >= 2]",
     "[true, false, true, false, true, false, true, false]"},
    {"9007199254740993 > 9007199254740992", "true"},
    {"'a' < 'ab' and 'ab' < 'b'", "true"},
    {"[2 in params.list, 'n' in params, 'none' in params, 'u' in 'eu', '' in '']",
     "[true, true, true, true, true]"},
    {"[5 in params.list, params.nul in params, 2 not in params.list]", "[false, false, false]"},
    {"not 1 == 2", "true"},
    {"true or false and false", "true"},
    {"not not params.on", "true"},
    {"false and 1 / 0 == 1", "false"},
    {"true or 1", "true"},
    {"1 / 0 if false else 2 if params.on else 1 / 0", "2"},
    {"1 if false else 2 if false else 3", "3"},
    {"params.none ?? params.missing ?? 5", "5"},
    {"false ?? 1 / 0", "false"},
    {"params.n ?? 0 > 2", "true"},
    {"params.n-max ?? 9", "9"},
    {"[size('größe'), size([]), size(item)]", "[5, 0, 1]"},
    {"[string(1.0), string(0.1 + 0.2), string('a'), string(null)]",
     "['1', '0.30000000000000004', 'a', 'null']"},
    {"string({b: [true], a: 'x/y'})", "'{\\'a\\':\\'x/y\\',\\'b\\':[true]}'"},
    {"[int('42'), int('-007'), int(2.9), int(-2.9), int(3)]", "[42, -7, 2, -2, 3]"},
    {"file('store://a/' + params.name)", "{'pawlFile': 'v1:u', 'url': 'store://a/eu'}"},
    {"file('s3://landing/' + params.name + '/')",
     "{'pawlFile': 'v1:u', 'url': 's3://landing/eu/'}"},
    {"[x * 2 for x in params.list if x != 2]", "[2, 6]"},
    {"['a' if x > 1 else 'b' for x in params.list]", "['b', 'a', 'a']"},
    {"[[x + y for y in range(x)] for x in [1, 2]]", "[[1], [2, 3]]"},
    {"[[item for item in item] for item in [[7]]] + [item.a.b]", "[[7], 1]"},
    {"[1 / 0 for x in []] + [x for x in [null]]", "[null]"},
    {"[for + {for: 1}.for + params.if for for in [1]]", "[3]"},
    {"[min(min, 2) for min in params.list]", "[1, 2, 2]"},
    {"[trim(' \\t a b\\r\\n'), trim('  ')]", "['a b', '']"},
    {"[trimPrefix('aab', 'a'), trimPrefix('b', 'ab'), trimSuffix('a.gz.gz', '.gz')]",
     "['ab', 'b', 'a.gz']"},
    {"[replace('a.b.', '.', '$0'), replace('aaa', 'aa', ''), replace('', 'a', 'b')]",
     "['a$0b$0', 'a', '']"},
    {"[split('a, b, ', ', '), split('', ','), split('aé', ''), split('', '')]",
     "[['a', 'b', ''], [''], ['a', 'é'], []]"},
    {"[join(['a', 1e-5, params.two, true], '-'), join([], '-')]", "['a-0.00001-2-true', '']"},
    {"[substring('größe', 2, 4), substring('abc', 1), substring('abc', 2, 9), substring('a', 5)]",
     "['öß', 'bc', 'c', '']"},
    {"[lower('ÉA-1 Ж\\n$0'), upper('éa ɐ'), upper(''), upper(params.nul)]",
     "['éa-1 ж\\n$0', 'ÉA Ɐ', '', 'N\\u0000X']"},
    {"[upper('ςſμιß'), lower('ΣΑΣ')]", "['ΣSΜΙSS', 'σας']"},
    {"[startsWith('ab', 'a'), startsWith('a', 'ab'), endsWith('ab', 'b'), endsWith('ab', 'a')]",
     "[true, false, true, false]"},
    {"[matches('v1.2', '\\\\d\\\\.'), matches('a\\n', '^a$'), matches('É', '(?i)^é$')]",
     "[true, false, true]"},
    {"[find('a12b3', '[0-9]+'), find('k=v;', 'k=(.)(;)'), find('a', 'b'), find('a', '(b)?a')]",
     "['12', 'v', null, null]"},
    {"fromJson(' {\"a\": [1.5, null]} ').a + [fromJson('null')]", "[1.5, null, null]"},
    {"[number('1e-3'), number('-007'), number('.5'), number(2), number('9007199254740993')]",
     "[0.001, -7, 0.5, 2, 9007199254740993]"},
    {"string([round(0.9866666666666667 * 100, 1), round(0.1 + 0.2, 2), round(-1.26, 1)])",
     "'[98.7,0.3,-1.3]'"},
    {"string([round(2.6), round(2.5), round(3.5), round(-0.4), round(1.005, 2), round(0.999, 2)])",
     "'[3,2,4,0,1,1]'"},
    {"[round(9007199254740993, 2), round(1e300), round(1e-300, 20), ['a', 'b'][round(0.7)]]",
     "[9007199254740993, 1e300, 0, 'b']"},
    {"keys({b: 1, a: null, B: 2})", "['B', 'a', 'b']"},
    {"[range(3), range(-1), range(2, 4), range(5, 0, -2)]", "[[0, 1, 2], [], [2, 3], [5, 3, 1]]"},
    {"range(9223372036854775806, 9223372036854775807, 5)", "[9223372036854775806]"},
    {"flatten([[1, [2]], [], 3, null])", "[1, [2], 3, null]"},
    {"[sort([10, 9, -0.5]), sort(['b', 'ab', 'a']), sort([])]",
     "[[-0.5, 9, 10], ['a', 'ab', 'b'], []]"},
    {"[sum([]), sum([1, 0.5]), sum([9007199254740992, 1])]", "[0, 1.5, 9007199254740993]"},
    {"[min([2, 1, 3]), max(params.list), max(1, 2.5, 2), min('c', 'a')]", "[1, 3, 2.5, 'a']"},
    {"[indexOf([1, 2, 2], 2.0), indexOf([], 1), indexOf('größe', 'e'), indexOf('a', 'b')]",
     "[1, -1, 4, -1]"},
    {"[base64('é?'), base64('a'), fromBase64('YQ==\\n'), fromBase64('YWI='), fromBase64('')]",
     "['w6k/', 'YQ==', 'a', 'ab', '']"},
    {"formatTime('2027-01-01T23:04:05.9-03:30', '%Y/%m/%d %T%z %s %a %b %j %G-W%V %%')",
     "'2027/01/01 23:04:05-0330 1798857245 Fri Jan 001 2026-W53 %'"},
    {"[formatTime('1970-01-01', '%s'), formatTime(-0.5, '%FT%TZ')]",
     "['0', '1969-12-31T23:59:59Z']"},
    {"addDays('2024-02-28', 1)", "'2024-02-29'"},
    {"addDays('2025-01-01', -1)", "'2024-12-31'"},
    {"addDays('1970-01-01', -1)", "'1969-12-31'"},
    {"addDays('1970-01-01T00:00:00Z', 20000)", "'2024-10-04T00:00:00Z'"},
    {"addDays('1969-12-31T19:00:00-05:00', 1)", "'1970-01-01T19:00:00-05:00'"},
    {"addDays('1900-02-28', 1.0)", "'1900-03-01'"},
    {"addDays('2025-03-29T23:30:00+01:00', 2)", "'2025-03-31T23:30:00+01:00'"},
};

static void gives_values(void **state) {
    const Json *scope = json_literal(*state, SCOPE);
    for (size_t i = 0; i < COUNT_OF(VALUES); i++) {
        const Json *value = value_in(*state, scope, VALUES[i].source);
        if (!json_equal(value, json_literal(*state, VALUES[i].expected)))
            fail_msg("%s gave %s", VALUES[i].source, json_encode(*state, value));
    }
    assert_json(*state, scope, SCOPE);
}

static const Case SYNTAX_ERRORS[] = {
    {" ", "the expression is empty"},
    {"!params.on", "column 1: there is no !; write not"},
    {"a && b", "column 3: there is no &&; write and"},
    {"a || b", "write or"},
    {"'é' = b", "column 5: there is no =; to compare, write =="},
    {"a === b", "write =="},
    {"a ? b : c", "write a if c else b"},
    {"${{ params.x }}", "the whole field is the expression"},
    {"{{params.x}}", "the whole field is the expression"},
    {"$(params.x)", "the whole field is the expression"},
    {"a == \"x\"", "column 6: text goes in single quotes"},
    {"index-1", "minus needs spaces"},
    {"2025-11-20", "column 5: minus needs spaces"},
    {"512Mi", "not a number; text needs single quotes"},
    {"1.2.3", "not a number"},
    {"007", "not a number"},
    {"hello world", "column 7: expected an operator or the end, but found 'world'; text needs"},
    {"busybox:1", "text needs single quotes"},
    {"/data/in", "expected a value, but found '/'; text needs"},
    {"a @ \x1b[2J", "unexpected '@ [2J'"},
    {"True", "there is no True; write true"},
    {"a == None", "write null"},
    {"len(a)", "no function is named 'len'; did you mean size?"},
    {"adddays(a, 1)", "did you mean addDays?"},
    {"sha256(a)", "the functions are trim, trimPrefix,"},
    {"argmin(a)", "write indexOf(list, min(list))"},
    {"map(a, b)", "write [f for x in list if c]"},
    {"substring(a)", "substring takes 2 to 3 arguments, not 1"},
    {"min()", "min takes 1 or more arguments, not 0"},
    {"[x for 1 in a]", "expected a name after for"},
    {"[x for x of a]", "expected 'in'"},
    {"[x for x in a, 1]", "expected ']', but found ','"},
    {"[1, x for x in a]", "expected ']', but found 'for'"},
    {"[x for x in a for y in b]", "write flatten("},
    {"matches(a, '(b')", "column 12: in the regular expression '(b': missing closing parenthesis"},
    {"find(a, '(a)\\\\1')", "backreferences, lookbehind"},
    {"find(a, '(?<=a)b')", "not supported"},
    {"find(a, '\\\\X')", "not supported"},
    {"a.size()", "values have no methods"},
    {"size(a, b, c)", "size takes 1 argument, not 3"},
    {"addDays(a)", "addDays takes 2 arguments, not 1"},
    {"'open", "column 1: this quote is never closed"},
    {"'open\\", "never closed"},
    {"'a\\d'", "column 3: the escapes are"},
    {"'it''s'", "a quote inside text is written"},
    {"1 +", "column 4: expected a value, but found the end"},
    {"(1", "expected ')'"},
    {"[1 2]", "expected ']', but found '2'"},
    {"a.", "expected a name after the dot"},
    {"1 if a", "expected 'else'"},
    {"a not b", "expected 'in'"},
    {"1 < a < 3", "column 7: comparisons do not chain"},
    {"{a: 1, 'a': 2}", "the key 'a' is given twice"},
    {"{1: 2}", "expected a key"},
    {"9223372036854775808", "does not fit in 64 bits"},
    {"1e999", "too large"},
    {"'\xff'", "must be UTF-8"},
};

static void explains_bad_syntax(void **state) {
    for (size_t i = 0; i < COUNT_OF(SYNTAX_ERRORS); i++)
        assert_contains(compile_error(*state, SYNTAX_ERRORS[i].source), SYNTAX_ERRORS[i].expected);
}

static const Case VALUE_ERRORS[] = {
    {"1 / 0", "column 3: division by zero"},
    {"params.half % 0.0", "division by zero"},
    {"9223372036854775807 + 1", "does not fit in 64 bits"},
    {"params.min - 1", "does not fit"},
    {"params.min * 2", "does not fit"},
    {"params.min / -1", "does not fit"},
    {"-params.min", "does not fit"},
    {"1e308 * 10", "too large"},
    {"int(1e19)", "does not fit"},
    {"'n=' + 1", "not a string and a number; convert with string() or int()"},
    {"params.none + 1", "not null and a number; give a default with ??"},
    {"[1] - [1]", "- needs two numbers, not a list and a list"},
    {"-'a'", "- needs a number, not a string"},
    {"'2' < 3", "< needs two numbers or two strings"},
    {"1 in 'a'", "in needs"},
    {"true and params.n", "column 10: and needs a bool, not a number"},
    {"not params.none", "not needs a bool, not null; give a default"},
    {"1 if 'yes' else 2", "if needs a bool"},
    {"params.n-1", "no member is named 'n-1'; names may hold hyphens"},
    {"params.n-params.n", "minus needs spaces"},
    {"params.list[3]", "column 12: index 3 is outside a list of 3"},
    {"params.list[-1]", "index -1 is outside"},
    {"params.list[0.5]", "a whole number, not 0.5"},
    {"params.list['0']", "a whole number, not a string"},
    {"params.list.length", "a list has no member 'length'; write a[0], or size(a)"},
    {"params.name[0]", "needs a list or an object, not a string"},
    {"params[0]", "an object's key is a string"},
    {"file('/data/in')", "'/data/in' is no file: a file's URL must read like s3://"},
    {"file('store:///a')", "store://KEY"},
    {"file('s3://a/' + params.nul)", "no control character"},
    {"file(null)", "file needs a string, not null; give a default with ??"},
    {"[x for x in params]", "column 13: for needs a list, not an object; write keys(a)"},
    {"[x for x in params.list if x]", "if needs a bool, not a number"},
    {"split('a', 1)", "split needs a string as argument 2, not a number"},
    {"range(1.5)", "range needs a whole number, not 1.5"},
    {"range(0, 5, 0)", "steps of 0"},
    {"replace('a', '', 'b')", "some text to look for"},
    {"substring('abc', -1)", "counts from 0"},
    {"substring('abc', 2, 1)", "ends at 1, before its start at 2"},
    {"join(['a', null], ',')", "entry 1 is null"},
    {"sum(steps.1st.outputs.rows)", "sum needs numbers, but entry 1 is null; leave nulls out"},
    {"sum([9223372036854775807, 1])", "does not fit"},
    {"sort([1, 'a'])", "only numbers or only strings, but entry 1 is a string"},
    {"max([])", "the list is empty"},
    {"min(1)", "a list or several arguments"},
    {"keys([1])", "keys needs an object, not a list"},
    {"indexOf('a', 1)", "not a string and a number"},
    {"number('nan')", "not 'nan'"},
    {"number(' 1')", "a string that spells one"},
    {"number('1-2')", "not '1-2'"},
    {"round('1.5')", "round needs a number, not a string"},
    {"round(1.5, -1)", "from 0 to 20 digits"},
    {"round(1.5, 21)", "from 0 to 20 digits"},
    {"round(1.5, 0.5)", "a whole number as argument 2"},
    {"number(null)", "not null"},
    {"number('1e999')", "cannot be kept exactly"},
    {"number('12345678901234567891')", "cannot be kept exactly"},
    {"fromJson('{a: 1}')", "'{a: 1}' is not JSON"},
    {"fromJson('')", "is not JSON: empty"},
    {"fromJson('[12345678901234567891]')", "cannot be kept exactly"},
    {"fromJson(string([file('s3://a/b')]))", "text cannot name a file"},
    {"fromJson('{\"pawl\\\\u0046ile\": null}')", "text cannot name a file"},
    {"fromBase64('YQ')", "with its padding"},
    {"fromBase64('Y=Q=')", "with its padding"},
    {"fromBase64('/w==')", "not UTF-8"},
    {"matches('a', '[' + params.name)", "missing terminating ]"},
    {"matches('a', params.nul)", "no NUL"},
    {"formatTime('noon', '%F')", "not 'noon'"},
    {"formatTime(1e18, '%F')", "leaves the years"},
    {"formatTime(0, '2006-01-02')", "needs a format like '%Y-%m-%d %H:%M'"},
    {"formatTime(0, '%Z')", "must be followed by one of"},
    {"formatTime(0, '%F%')", "must be followed by one of"},
    {"size(null)", "size needs"},
    {"int('4.5')", "not '4.5'"},
    {"int(true)", "not a bool"},
    {"addDays('2025-02-30', 1)", "needs a date like '2025-01-31', not '2025-02-30'"},
    {"addDays('2025-02-01 noon', 1)", "needs a date"},
    {"addDays(null, 1)", "not null"},
    {"addDays('2025-02-01', 0.5)", "not a fraction"},
    {"addDays('2025-02-01', '1')", "not a string"},
    {"addDays('2025-02-01', 1e300)", "leaves the years 1 to 9999"},
    {"addDays('0001-01-01', -1)", "leaves the years"},
};

static void explains_bad_values(void **state) {
    const Json *scope = json_literal(*state, SCOPE);
    for (size_t i = 0; i < COUNT_OF(VALUE_ERRORS); i++)
        assert_contains(evaluation_error(*state, scope, VALUE_ERRORS[i].source),
                        VALUE_ERRORS[i].expected);
}

static void compares_files_by_content(void **state) {
    Arena *arena = *state;
    FileReference file = {FILE_PLAIN, .place = "default", .id = "1-a", repeat(arena, "0", 64), 3};
    Json *scope = json_new_object(arena);
    json_set(scope, "a", file_reference_value(arena, &file));
    file.place = "other";
    file.id = "2-b";
    json_set(scope, "copy", file_reference_value(arena, &file));
    file.sha256 = repeat(arena, "1", 64);
    json_set(scope, "b", file_reference_value(arena, &file));
    assert_json(arena,
                value_in(arena, scope,
                         "[a == copy, {f: [a]} == {f: [copy]}, a in [b, copy], a != b, "
                         "copy not in [b], a != file('s3://a/b'), a.size == 3]"),
                "[true, true, true, true, true, true, true]");
}

static void takes_numbers_and_bools_as_themselves(void **state) {
    static const char *const TAKEN[] = {"3", "-0.5", "false"};
    static const char *const REFUSED[] = {"null", "[1]", "{}"};
    Error error;
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++) {
        const Expr *expr = expr_compile(*state, json_literal(*state, TAKEN[i]), &error);
        const Json *value = NULL;
        assert_true(expr && expr_evaluate(*state, expr, NULL, &(size_t){0}, &value, &error));
        assert_json(*state, value, TAKEN[i]);
        assert_string_equal(expr_source(expr), TAKEN[i]);
    }
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++) {
        assert_null(expr_compile(*state, json_literal(*state, REFUSED[i]), &error));
        assert_contains(error.message, "put all of it in quotes");
    }
    assert_null(expr_compile(*state, json_literal(*state, "'1\\u0000 + 1'"), &error));
}

static void lists_what_it_reads(void **state) {
    static const Case CASES[] = {
        {"1 + size('a')", ""},
        {"steps.a.outputs['b'][index].c", "steps.a.outputs.b index "},
        {"steps.a.outputs.b.c.d", "steps.a.outputs.b "},
        {"steps[params.which].phase", "steps params.which "},
        {"(steps.a).phase", "steps.a.phase "},
        {"{item: run.name}.item", "run.name "},
        {"params.a ?? item ?? params.b", "params.a? item? params.b "},
        {"params.a + 1 ?? 2", "params.a "},
        {"[x.a + y for x in x.b if x[z]] + [x]", "y x.b z x "},
        {"a if not b else [-c]", "a b c "},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error;
        const Expr *expr = compile(*state, CASES[i].source, &error);
        Builder out = {.arena = *state};
        for (size_t j = 0; j < expr_path_count(expr); j++) {
            const ExprPath *path = expr_path(expr, j);
            for (size_t k = 0; k < COUNT_OF(path->parts) && path->parts[k]; k++)
                builder_format(&out, "%s%s", k ? "." : "", path->parts[k]);
            builder_add(&out, path->has_fallback ? "? " : " ");
        }
        assert_string_equal(builder_text(&out), CASES[i].expected);
    }
}

static void bounds_nesting(void **state) {
    static const char *const SHAPES[][3] = {
        {"(", "1", ")"},      {"[", "1", "]"}, {"{a: ", "1", "}"},  {"int(", "1", ")"},
        {"not ", "true", ""}, {"- ", "1", ""}, {"null[", "1", "]"},
    };
    Arena *arena = *state;
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        const char *const *shape = SHAPES[i];
        const char *deepest =
            text_format(arena, "%s%s%s", repeat(arena, shape[0], EXPR_MAX_NESTING), shape[1],
                        repeat(arena, shape[2], EXPR_MAX_NESTING));
        value_in(arena, NULL, deepest);
        assert_contains(
            compile_error(arena, text_format(arena, "%s%s%s", shape[0], deepest, shape[2])),
            "nested more than 32 deep");
    }
}

static void long_chains_are_not_deep(void **state) {
    static const char *const CHAINS[][4] = {
        {"0", "+(1)", "", "3000"},          {"item", ".a[0]", "", "null"},
        {"", "null ?? ", "1", "1"},         {"", "true and ", "false", "false"},
        {"", "0 if false else ", "1", "1"},
    };
    Arena *arena = *state;
    for (size_t i = 0; i < COUNT_OF(CHAINS); i++) {
        const char *const *chain = CHAINS[i];
        const char *source =
            text_format(arena, "%s%s%s", chain[0], repeat(arena, chain[1], 3000), chain[2]);
        assert_json(arena, value_in(arena, NULL, source), chain[3]);
    }
    assert_contains(compile_error(arena, repeat(arena, "1", EXPR_MAX_SOURCE_BYTES + 1)), "64 KiB");
}

static void bounds_size_and_work(void **state) {
    Arena *arena = *state;
    Json *scope = json_new_object(arena);
    json_put_string(scope, "big", repeat(arena, "x", 400000));
    json_set(scope, "deep",
             json_literal(arena, text_format(arena, "%s1%s", repeat(arena, "[", 100),
                                             repeat(arena, "]", 100))));
    assert_json(arena, value_in(arena, scope, "size(big + big)"), "800000");
    assert_contains(evaluation_error(arena, scope, "big + big + big"), "passes 1 MiB");
    assert_contains(evaluation_error(arena, scope, "[big, {a: big}, big]"), "passes 1 MiB");
    assert_contains(evaluation_error(arena, scope, "[deep]"), "nested more than 100 deep");
    const char *searches = text_format(arena, "%sfalse", repeat(arena, "'y' in big or ", 50));
    assert_contains(evaluation_error(arena, scope, searches), "more than 16 MiB");
}

static void bounds_what_functions_and_comprehensions_make(void **state) {
    static const Case CASES[] = {
        {"range(9223372036854775807)", "more than 16 MiB"},
        {"[[1 for y in many if false] for x in many]", "more than 16 MiB"},
        {"[[{} for y in range(200)] for x in range(200)]", "more than 16 MiB"},
        {"[[size(string(l)) for y in range(20)] + [1 / 0] for l in [[{} for x in range(5000)]]]",
         "division by zero"},
        {"[text for x in many]", "passes 1 MiB"},
        {"replace(text, 'a', text)", "passes 1 MiB"},
        {"join(many, text)", "passes 1 MiB"},
        {"split(text, '')", "more than 16 MiB"},
        {"fromJson('[' + replace(text, 'aa', '{},') + '1]')", "more than 16 MiB"},
        {"[sort(many)[0] for x in many]", "more than 16 MiB"},
        {"matches(substring(text, 0, 40) + '!', '^(a+)+$')", "takes too much work"},
        {"matches(text, 'a*[bc]')", "takes too much work"},
        {"matches(replace(text, substring(text, 0, 50000), substring(text, 1, 50000) + 'b'), "
         "'[ac]{50000}')",
         "takes too much work"},
        {"matches(text, '^(?:a|b)*$')", "takes too much work"},
        {"[matches('', '(?i)[a-\\\\x{10ffff}]' + string(x)) for x in range(99)]", "16 MiB"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Arena *arena = arena_new((size_t)4 * EXPR_MAX_WORK_BYTES);
        Json *scope = json_new_object(arena);
        json_put_string(scope, "text", repeat(arena, "a", 400000));
        json_set(scope, "many", value_in(arena, NULL, "range(10000)"));
        assert_contains(evaluation_error(arena, scope, CASES[i].source), CASES[i].expected);
        arena_free(arena);
    }
    assert_json(
        *state,
        value_in(*state, NULL, "size([x for x in range(10000) if matches(string(x), '^9.*0$')])"),
        "111");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_number_that_would_change_is_refused),
        ARENA_TEST(gives_values),
        ARENA_TEST(explains_bad_syntax),
        ARENA_TEST(explains_bad_values),
        ARENA_TEST(compares_files_by_content),
        ARENA_TEST(takes_numbers_and_bools_as_themselves),
        ARENA_TEST(lists_what_it_reads),
        ARENA_TEST(bounds_nesting),
        ARENA_TEST(long_chains_are_not_deep),
        ARENA_TEST(bounds_size_and_work),
        ARENA_TEST(bounds_what_functions_and_comprehensions_make),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
