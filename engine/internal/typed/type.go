package typed

import (
	"cmp"
	"strings"

	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Type is what an expression gives when it does not give NULL. Streams have no schema, so a field is Any.
type Type uint8

// The types. A Number may be whole or not. Null is that of the constant NULL.
const (
	Any Type = iota
	Null
	Boolean
	Integer
	Number
	Text
	Timestamp
	Array
	Record
)

func (t Type) String() string {
	return [...]string{"any", "any", "boolean", "integer", "number", "text", "timestamp", "array", "object"}[t]
}

func (t Type) isNumeric() bool { return t == Integer || t == Number }

func commonType(options []*Expr) Type {
	common := Null
	for _, option := range options {
		switch t := option.Type; {
		case t == Null || t == common:
		case common == Null:
			common = t
		case t.isNumeric() && common.isNumeric():
			common = Number
		default:
			return Any
		}
	}
	return common
}

// NewOperation returns the node for an expression that is no name. operands are those of e, with nil for an absent one.
func NewOperation(e syntax.Expr, operands []*Expr) *Expr {
	operation := &Expr{Op: syntax.FormatOperator(e), Type: typeOf(e, operands)}
	if syntax.IsStrict(e) {
		operation.Op = "strict " + operation.Op
	}
	for _, operand := range operands {
		if operand != nil {
			operation.Args = append(operation.Args, operand)
		}
	}
	return operation
}

func typeOf(e syntax.Expr, operands []*Expr) Type {
	switch e := e.(type) {
	case *syntax.Literal:
		return literalTypes[e.Value.Kind()]
	case *syntax.Comparison, *syntax.Is, *syntax.In, *syntax.Between, *syntax.Like:
		return Boolean
	case *syntax.Array:
		return Array
	case *syntax.Unary:
		return operatorTypes[e.Op]
	case *syntax.Chain:
		return typeOfChain(e, operands)
	case *syntax.Case:
		results := operands[len(operands)-len(e.Then):]
		if e.Else != nil {
			results = append([]*Expr{operands[1]}, results...)
		}
		return commonType(results)
	case *syntax.Cast:
		return castTypes[e.Family()]
	case *syntax.Call:
		return typeOfCall(e, operands[1:][:len(e.Args)])
	default:
		return Any
	}
}

// typeOfChain knows that + also joins text, and that + and - also move times.
func typeOfChain(e *syntax.Chain, terms []*Expr) Type {
	if e.Strict && e.Ops[0] != "AND" && e.Ops[0] != "OR" {
		if last := e.Ops[len(e.Ops)-1]; last == "&" || last == "|" || last == "^" { // which also take booleans
			return Any
		}
		return Number
	}
	if e.Ops[0] != "+" && e.Ops[0] != "-" {
		return operatorTypes[e.Ops[0]]
	}
	if commonType(terms).isNumeric() {
		return Number
	}
	return Any
}

func typeOfCall(call *syntax.Call, args []*Expr) Type {
	switch {
	case scalar.IsUsers(call.Name):
		return Any
	case strings.HasPrefix(call.Name, syntax.EKuiperPrefix):
		return ekuiperTypes[call.WrittenName()]
	case call.Name == "deduplicate" && len(args) > 1:
		return Any
	case choosers[call.Name] && len(args) > 0:
		return commonType(args)
	case call.Name == "if" && len(args) > 1:
		return commonType(args[1:])
	case pickers[call.Name] && len(args) > 0:
		return args[0].Type
	case call.Name == "lag" && len(args) > 2:
		return commonType([]*Expr{args[0], args[2]})
	case call.Name == "lag" && len(args) > 0:
		return args[0].Type
	case extremes[call.Name] && len(args) > 0 && args[0].Type.isNumeric():
		return args[0].Type
	}
	return functionTypes[cmp.Or(scalar.Synonyms[call.Name], call.Name)]
}

var (
	literalTypes = map[value.Kind]Type{value.KindNull: Null, value.KindBool: Boolean, value.KindInt: Integer, value.KindFloat: Number, value.KindText: Text}

	operatorTypes = byName(map[Type]string{Boolean: "AND OR NOT", Integer: "& | ^ << >> ~", Number: "* / % + -", Text: "||"})

	castTypes = map[syntax.Family]Type{
		syntax.IntegerFamily: Integer, syntax.FloatFamily: Number, syntax.DecimalFamily: Number, syntax.TextFamily: Text,
		syntax.PaddedFamily: Text, syntax.BooleanFamily: Boolean, syntax.TimestampFamily: Timestamp,
	}

	// functionTypes has the functions that always give one type.
	functionTypes = byName(map[Type]string{
		Boolean: `bool_and bool_or deadband had_changed hysteresis latch sustained window_final array_contains endswith startswith is_array is_bool
			is_not_null is_null isnull is_numeric is_object is_string json_path_exists json_valid regexp_matches array_contains_any`,
		Integer: `count approx_count_distinct acc_count row_number rank dense_rank window_start window_end match_number array_length array_position cardinality
			bitand bitnot bitor bitxor date_diff day day_of_month day_of_year dayofweek dayofyear hex2dec hour indexof int json_length len length
			minute month numbytes octet_length second sign to_seconds unix_timestamp weekofyear year
			bit_field byte_length read_bits read_int read_uint count_if char_length position instr timestampdiff date_part quarter week dayofmonth
			array_cardinality array_last_position day_of_week microsecond object_size tstamp last_hit_count`,
		Number: `sum avg var vars var_pop var_samp stddev stddevs stddev_pop stddev_samp median percentile percentile_cont approx_percentile
			time_weighted_avg time_where acc_avg acc_sum held_for increase rate abs acos asin atan atan2 ceil ceiling cos cosh exp float floor
			ln log log10 log2 mod pow power rand read_float round sin sinh sqrt tan tanh trunc
			corr covar covar_pop covar_samp regr_slope regr_intercept regr_r2 pi degrees radians array_sum array_avg cot percentile_disc`,
		Text: `merge_agg classifier chr concat cur_date cur_time current_date current_time date_format format_time dec2hex encode format json_type
			lower lpad ltrim md5 regexp_extract regexp_replace regexp_substr regexp_substring replace rpad rtrim sha1 sha256 sha512 split_part
			string substr substring to_json trim upper url_decode url_encode listagg string_agg array_join concat_ws left right split_index
			conv format_number sha384 crc32 newuuid compress decompress day_name month_name last_day from_days split_value reverse`,
		Timestamp: "match_rowtime convert_tz now current_timestamp local_time local_timestamp timestampadd date_ceil to_timestamp to_timestamp_ltz date_calc last_hit_time",
		Array: `collect deduplicate array_distinct array_except array_intersect array_remove array_union split array_agg topk topkdistinct
			first_n last_n array_append array_concat array_reverse array_slice array_sort object_keys object_values keys values
			array_create array_flatten array_map array_shuffle items obj_to_kvpair_array repeat sequence`,
		Record: "json_object object_construct object_concat object_pick erase merge_objects object zip kvpair_array_to_obj",
	})

	// ekuiperTypes is functionTypes for the functions of eKuiper's dialect.
	ekuiperTypes = byName(map[Type]string{
		Boolean: "array_contains array_contains_any endswith startswith had_changed isnull json_path_exists regexp_matches",
		Integer: `acc_count inc_count array_cardinality array_last_position array_position bitand bitnot bitor bitxor cardinality chr date_diff day
			day_of_month day_of_week day_of_year hex2dec hour indexof length microsecond minute month numbytes object_size second sign to_seconds
			tstamp rule_start last_hit_count last_hit_time last_agg_hit_count last_agg_hit_time`,
		Number: `sum avg var vars stddev stddevs median percentile percentile_cont percentile_disc acc_avg acc_max acc_min acc_sum inc_avg inc_sum
			abs acos asin atan atan2 ceil ceiling cos cosh cot degrees exp floor ln log mod pi pow power radians rand round sin sinh sqrt tan tanh trunc`,
		Text: `array_join compress concat conv crc32 date_calc day_name dec2hex decode decompress encode format format_time from_days from_unix_time
			last_day lower lpad ltrim md5 month_name newuuid regexp_replace regexp_substr regexp_substring reverse rpad rtrim sha1 sha256 sha384
			sha512 split_value substring to_json trim upper`,
		Timestamp: "convert_tz",
		Array: `collect inc_collect array_concat array_create array_distinct array_except array_flatten array_intersect array_map array_remove
			array_shuffle array_sort array_union items keys obj_to_kvpair_array repeat sequence values`,
		Record: "merge_agg inc_merge_agg erase kvpair_array_to_obj object object_concat object_construct object_pick zip",
	})

	// choosers give any of their arguments, and pickers a value of the first. extremes do too, but read numeric text as a number.
	choosers = setOf("coalesce ifnull if_null latest")
	pickers  = setOf("any_value first_value last_value nth_value nullif null_if first last prev next")
	extremes = setOf("min max acc_min acc_max")
)

func byName(names map[Type]string) map[string]Type {
	types := map[string]Type{}
	for t, list := range names {
		for name := range strings.FieldsSeq(list) {
			types[name] = t
		}
	}
	return types
}

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(list) {
		set[name] = true
	}
	return set
}
