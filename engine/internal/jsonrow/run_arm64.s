//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// The assembler has no names for these: SHRN V0.8B, V0.8H, #4, and CMHI V1.16B, V6.16B, V1.16B.
#define NARROW_V0 WORD $0x0f0c8400
#define V1_BELOW_V6 WORD $0x6e2134c1

// FIRST finds the first byte of V0 that is all ones, where the others are all zeros. It gives 16 if there is none.
#define FIRST(register) \
	NARROW_V0               \
	VMOV V0.D[0], register  \
	RBIT register, register \
	CLZ  register, register \
	LSR  $2, register

// DIGITS continues the number in R10 with the digits at R2, and leaves the byte after them in R8. It stops at the row's end.
#define DIGITS(loop, done) \
loop:                      \
	MOVBU (R2), R8         \
	SUB   $'0', R8, R9     \
	CMP   $10, R9          \
	CCMP  LO, R2, R3, $2   \
	BHS   done             \
	MADD  R14, R9, R10, R10 \
	ADD   $1, R2           \
	B     loop             \
done:

// func runByVectors(program, row []byte, captures []capture) verdict
//
// R0 the program, R1 the row, R2 the position in it, R3 its end, R4 the next capture
// R5 the verdict so far, R6 the step's action, R7 where the scalar starts
TEXT ·runByVectors(SB), NOSPLIT, $0-80
	MOVD  program_base+0(FP), R0
	MOVD  row_base+24(FP), R1
	MOVD  row_len+32(FP), R3
	MOVD  captures_base+48(FP), R4
	MOVD  R1, R2
	ADD   R1, R3
	MOVD  $const_fits, R5
	MOVD  $10, R14

	// XOR with 2 turns a quote into the byte after the control characters, and leaves those among themselves.
	VMOVI $2, V5.B16
	VMOVI $0x21, V6.B16
	VMOVI $0x5c, V7.B16

step:
	MOVBU 1(R0), R9
	MOVBU 2(R0), R6
	ADD   $const_stepHead, R0

compare:
	// R9 bytes are left to compare.
	VLD1   (R2), [V0.B16]
	VLD1   (R0), [V1.B16]
	VEOR   V0.B16, V1.B16, V0.B16
	VCMTST V0.B16, V0.B16, V0.B16
	FIRST(R8)
	CMP    R9, R8
	BLO    notAllEqual
	ADD    R9, R0
	ADD    R9, R2
	CMP    R3, R2
	BHI    differs
	MOVD   R2, R7
	CMP    $const_captureScalar, R6
	BHI    noScalar
	MOVBU  (R2), R8
	CMP    $'"', R8
	BNE    noString
	ADD    $1, R2
	VMOVI  $0x80, V8.B16

text:
	// V8 stops at bytes that are not ASCII, until the string has shown one.
	VLD1   (R2), [V0.B16]
	VEOR   V0.B16, V5.B16, V1.B16
	V1_BELOW_V6
	VCMTST V0.B16, V8.B16, V2.B16
	VCMEQ  V0.B16, V7.B16, V0.B16
	VORR   V1.B16, V2.B16, V1.B16
	VORR   V0.B16, V1.B16, V0.B16
	FIRST(R8)
	ADD    R8, R2
	CMP    R3, R2
	BHS    differs
	TBNZ   $4, R8, text
	MOVBU.P 1(R2), R8
	CMP    $'"', R8
	BNE    noQuote

scalarEnds:
	CBZ R6, step

capture:
	SUB  R1, R7
	SUB  R1, R2, R8
	MOVW R7, capture_start(R4)
	MOVW R8, capture_end(R4)
	ADD  $capture__size, R4
	B    step

noQuote:
	TBZ   $7, R8, differs
	MOVD  $const_fitsIfUTF8, R5
	VMOVI $0, V8.B16
	B     text

notAllEqual:
	TBZ $4, R8, differs
	ADD $16, R0
	ADD $16, R2
	SUB $16, R9
	B   compare

noString:
	CMP  $'9', R8
	BHI  literal
	CMP  $'-', R8
	CINC EQ, R2, R2

	// Numbers are short, so a loop reads them: R11 is the first digit, R10 the mantissa and R12 the decimals.
	MOVD  R2, R11
	MOVD  ZR, R10
	MOVD  ZR, R12
	DIGITS(whole, wholeEnds)
	SUB   R11, R2, R9
	CBZ   R9, differs
	MOVBU (R11), R13
	CMP   $'0', R13
	CCMP  EQ, R9, $1, $4
	BNE   differs              // no digit may follow a first one of 0
	CMP   $'.', R8
	BNE   numberEnds
	ADD   $1, R2
	MOVD  R2, R12
	DIGITS(fraction, fractionEnds)
	SUB   R12, R2, R12
	CBZ   R12, differs

numberEnds:
	SUB   R11, R2, R9
	CMP   $const_longestNumber, R9
	BHI   differs
	CBZ   R6, step
	CMP   $const_longestParsed, R9
	CSINV LS, R12, ZR, R12     // which gives unparsed otherwise
	MOVD  R10, capture_mantissa(R4)
	MOVD  R12, capture_decimals(R4)
	B     capture

literal:
	MOVWU.P 4(R2), R8
	MOVW    $0x65757274, R9    // true
	CMPW    R9, R8
	BEQ     scalarEnds
	MOVW    $0x6c6c756e, R9    // null
	CMPW    R9, R8
	BEQ     scalarEnds
	MOVW    $0x736c6166, R9    // fals
	CMPW    R9, R8
	BNE     differs
	MOVBU.P 1(R2), R8
	CMP     $'e', R8
	BEQ     scalarEnds
	B       differs

noScalar:
	CMP  $const_goOn, R6
	BEQ  step
	BLO  capture
	SUB  R1, R2
	MOVW R2, capture_start(R4)
	MOVD R5, ret+72(FP)
	RET

differs:
	MOVD $const_differs, R5
	MOVD R5, ret+72(FP)
	RET
