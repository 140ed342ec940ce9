//go:build !purego

#include "textflag.h"

// MASK turns the bytes of V4, each all ones or all zeros, into four bits each of a register. The word is SHRN V4.8B, V4.8H, #4.
#define MASK(register) \
	WORD $0x0f0c8484 \
	VMOV V4.D[0], register

// func cutByVectors(text []byte, delimiter byte, ends []uint32) (count, seen int)
//
// R0 text, R1 the last position at which a vector fits, R4 the position of this one
// R2 ends, R3 the last count at which a vector's worth fits, R5 the count
// R6 and R7 gather the masks of quotes and of bytes that are not ASCII
TEXT ·cutByVectors(SB), NOSPLIT, $0-72
	MOVD  text_base+0(FP), R0
	MOVD  text_len+8(FP), R1
	MOVD  ends_base+32(FP), R2
	MOVD  ends_len+40(FP), R3
	SUB   $16, R1
	SUB   $16, R3
	MOVBU delimiter+24(FP), R8
	VDUP  R8, V1.B16
	VMOVI $10, V2.B16
	VMOVI $34, V3.B16
	VMOVI $128, V5.B16
	MOVD  ZR, R4
	MOVD  ZR, R5
	MOVD  ZR, R6
	MOVD  ZR, R7

vector:
	CMP    R1, R4
	BGT    fail
	CMP    R3, R5
	BGT    fail
	VLD1.P 16(R0), [V0.B16]
	VCMEQ  V0.B16, V2.B16, V4.B16
	MASK(R8)
	SUB    $1, R8, R9
	EOR    R8, R9                 // the bits up to the first of a line feed, or all
	VCMEQ  V0.B16, V3.B16, V4.B16
	MASK(R10)
	AND    R9, R10
	ORR    R10, R6
	VCMTST V0.B16, V5.B16, V4.B16
	MASK(R10)
	AND    R9, R10
	ORR    R10, R7
	VCMEQ  V0.B16, V1.B16, V4.B16
	MASK(R10)
	ORR    R8, R10
	AND    R9, R10
	ANDS   $0x1111111111111111, R10
	BEQ    next

store:
	RBIT R10, R11
	CLZ  R11, R11
	ADD  R11>>2, R4, R11
	MOVW R11, (R2)(R5<<2)
	ADD  $1, R5
	SUB  $1, R10, R11
	ANDS R11, R10
	BNE  store

next:
	ADD $16, R4
	CBZ R8, vector

	CMP  $0, R6
	CSET NE, R6
	CMP  $0, R7
	CSET NE, R7
	ORR  R7<<1, R6
	MOVD R5, count+56(FP)
	MOVD R6, seen+64(FP)
	RET

fail:
	MOVD ZR, count+56(FP)
	MOVD ZR, seen+64(FP)
	RET
