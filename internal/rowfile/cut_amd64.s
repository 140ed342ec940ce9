//go:build !purego

#include "textflag.h"

// func cutByVectors(text []byte, delimiter byte, ends []uint32) (count, seen int)
//
// SI text, R8 the last position at which a vector fits, AX the position of this one
// DI ends, R9 the last count at which a vector's worth fits, BX the count
// R10 and R11 gather the masks of quotes and of bytes that are not ASCII
TEXT ·cutByVectors(SB), NOSPLIT, $0-72
	MOVQ         text_base+0(FP), SI
	MOVQ         text_len+8(FP), R8
	MOVQ         ends_base+32(FP), DI
	MOVQ         ends_len+40(FP), R9
	SUBQ         $32, R8
	SUBQ         $32, R9
	LEAQ         delimiter+24(FP), AX
	VPBROADCASTB (AX), Y1
	VPBROADCASTB marks<>+0(SB), Y2
	VPBROADCASTB marks<>+1(SB), Y3
	XORL         AX, AX
	XORL         BX, BX
	XORL         R10, R10
	XORL         R11, R11

vector:
	CMPQ      AX, R8
	JGT       fail
	CMPQ      BX, R9
	JGT       fail
	VMOVDQU   (SI)(AX*1), Y0
	VPCMPEQB  Y0, Y2, Y4
	VPMOVMSKB Y4, R12
	BLSMSKL   R12, R13       // the bytes up to the first line feed, or all
	VPCMPEQB  Y0, Y3, Y4
	VPMOVMSKB Y4, DX
	ANDL      R13, DX
	ORL       DX, R10
	VPMOVMSKB Y0, DX
	ANDL      R13, DX
	ORL       DX, R11
	VPCMPEQB  Y0, Y1, Y4
	VPMOVMSKB Y4, CX
	ORL       R12, CX
	ANDL      R13, CX
	JZ        next

store:
	TZCNTL CX, DX
	ADDL   AX, DX
	MOVL   DX, (DI)(BX*4)
	INCQ   BX
	BLSRL  CX, CX
	JNZ    store

next:
	ADDQ  $32, AX
	TESTL R12, R12
	JZ    vector

	XORL  CX, CX
	NEGL  R11    // which carries unless it is zero
	ADCL  CX, CX
	NEGL  R10
	ADCL  CX, CX
	MOVQ  BX, count+56(FP)
	MOVQ  CX, seen+64(FP)
	VZEROUPPER
	RET

fail:
	MOVQ $0, count+56(FP)
	MOVQ $0, seen+64(FP)
	VZEROUPPER
	RET

DATA marks<>+0(SB)/2, $"\n\""
GLOBL marks<>(SB), RODATA|NOPTR, $2
