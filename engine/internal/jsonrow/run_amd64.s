//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define BYTES(offset, word) \
	DATA constants<>+(offset+0)(SB)/8, $word  \
	DATA constants<>+(offset+8)(SB)/8, $word  \
	DATA constants<>+(offset+16)(SB)/8, $word \
	DATA constants<>+(offset+24)(SB)/8, $word

// XOR with 2 turns a quote into the byte after the control characters, and leaves those among themselves.
#define twos 0
#define afterQuote 32
#define backslashes 64
// Adding this turns the digits into the ten lowest signed bytes.
#define digitsDown 96
#define highestDigit 128
#define lowNibbles 160
// These multiply neighbours by 10 and 1, by 100 and 1, and by 10000 and 1.
#define tens 192
#define hundreds 224
#define myriads 256
// 16 bytes from an offset of n move n bytes to the right of a vector, and those of pastPoint move the last n once more.
#define toRight 288
#define pastPoint 320
// These are found by bits 3 and 4 of a literal's first byte.
#define literals 352
#define literalLengths 384

BYTES(twos, 0x0202020202020202)
BYTES(afterQuote, 0x2121212121212121)
BYTES(backslashes, 0x5c5c5c5c5c5c5c5c)
BYTES(digitsDown, 0x5050505050505050)
BYTES(highestDigit, 0x8989898989898989)
BYTES(lowNibbles, 0x0f0f0f0f0f0f0f0f)
BYTES(tens, 0x010a010a010a010a)
BYTES(hundreds, 0x0001006400010064)
BYTES(myriads, 0x0001271000012710)
DATA constants<>+(toRight+0)(SB)/8, $0x8080808080808080
DATA constants<>+(toRight+8)(SB)/8, $0x8080808080808080
DATA constants<>+(toRight+16)(SB)/8, $0x0706050403020100
DATA constants<>+(toRight+24)(SB)/8, $0x0f0e0d0c0b0a0908
DATA constants<>+(pastPoint+0)(SB)/8, $0
DATA constants<>+(pastPoint+8)(SB)/8, $0
DATA constants<>+(pastPoint+16)(SB)/8, $0x0101010101010101
DATA constants<>+(pastPoint+24)(SB)/8, $0x0101010101010101
DATA constants<>+(literals+0)(SB)/5, $"false"
DATA constants<>+(literals+8)(SB)/4, $"null"
DATA constants<>+(literals+16)(SB)/4, $"true"
DATA constants<>+(literals+24)(SB)/4, $"true"
DATA constants<>+(literalLengths+0)(SB)/8, $40
DATA constants<>+(literalLengths+8)(SB)/8, $32
DATA constants<>+(literalLengths+16)(SB)/8, $32
DATA constants<>+(literalLengths+24)(SB)/8, $32
GLOBL constants<>(SB), RODATA|NOPTR, $416

// func runByVectors(program, row []byte, captures []capture) verdict
//
// BX the program, SI the row, R8 its length, DI the position in it, R9 the next capture
// DX the step's action, R10 the verdict so far, R11 the constants, R12 the bits above a vector's mask, R13 where the last scalar starts
TEXT ·runByVectors(SB), NOSPLIT, $0-80
	MOVQ    program_base+0(FP), BX
	MOVQ    row_base+24(FP), SI
	MOVQ    row_len+32(FP), R8
	MOVQ    captures_base+48(FP), R9
	XORL    DI, DI
	MOVL    $const_fits, R10
	LEAQ    constants<>(SB), R11
	MOVQ    $0xffffffff00000000, R12
	VMOVDQU twos(R11), Y5
	VMOVDQU afterQuote(R11), Y6
	VMOVDQU backslashes(R11), Y7
	VMOVDQU digitsDown(R11), Y8
	VMOVDQU highestDigit(R11), Y9

step:
	// The position is worked out again from the width that the last scalar has always had. That gives the
	// same number, but the processor can guess the branch and go on before it has found the scalar's end.
	MOVBLZX 0(BX), AX
	TESTL   AX, AX
	JZ      compare
	ADDQ    R13, AX
	CMPQ    AX, DI
	JNE     widthVaries
	MOVQ    AX, DI

compare:
	MOVBLZX   1(BX), CX
	MOVBLZX   2(BX), DX
	VMOVDQU   (SI)(DI*1), Y0
	VPCMPEQB  const_stepHead(BX), Y0, Y0
	VPMOVMSKB Y0, AX
	INCL      AX                  // which clears the bits of the first bytes that are equal
	BZHIL     CX, AX, AX
	JNZ       differs
	LEAQ      const_stepHead(BX)(CX*1), BX
	ADDQ      CX, DI
	CMPQ      DI, R8
	JHI       differs
	CMPL      DX, $const_captureScalar
	JHI       noScalar
	MOVL      DI, R13
	MOVBLZX   (SI)(DI*1), AX
	CMPL      AX, $'"'
	JNE       noString

ascii:
	// A signed comparison finds the bytes that are not ASCII too.
	VMOVDQU   1(SI)(DI*1), Y0
	VPXOR     Y0, Y5, Y1
	VPCMPGTB  Y1, Y6, Y1
	VPCMPEQB  Y0, Y7, Y0
	VPOR      Y0, Y1, Y0
	VPMOVMSKB Y0, AX
	TZCNTL    AX, AX
	JCS       longASCII
	LEAQ      2(DI)(AX*1), DI
	CMPB      -1(SI)(DI*1), $'"'
	JNE       noQuote

scalarEnds:
	TESTL DX, DX
	JZ    step

capture:
	MOVL R13, capture_start(R9)
	MOVL DI, capture_end(R9)
	ADDQ $capture__size, R9
	JMP  step

noString:
	CMPL AX, $'9'
	JHI  literal
	CMPL AX, $'-'
	JEQ  negative

number:
	// AX is its first digit. It becomes the mask of the bytes that are no digits, and CX the length of the whole part.
	VPADDB    (SI)(DI*1), Y8, Y0
	CMPL      AX, $'0'
	VPCMPGTB  Y9, Y0, Y1
	VPMOVMSKB Y1, AX
	JEQ       zero

digits:
	ORQ    R12, AX
	TZCNTQ AX, CX
	JZ     differs
	ADDQ   CX, DI
	CMPB   (SI)(DI*1), $'.'
	JNE    whole
	BLSRQ  AX, AX
	TZCNTQ AX, AX
	SUBQ   CX, AX
	ADDQ   AX, DI
	DECL   AX                   // the decimals
	JZ     differs
	TESTL  DX, DX
	JZ     step
	ADDL   AX, CX
	CMPL   CX, $(const_longestParsed-1)
	JHI    unparsed

parse:
	// CX counts the digits, and AX the decimals among them.
	MOVQ       AX, capture_decimals(R9)
	VMOVDQU    toRight(R11)(CX*1), X1
	VPADDB     pastPoint(R11)(AX*1), X1, X1
	VPAND      lowNibbles(R11), X0, X0
	VPSHUFB    X1, X0, X0
	VPMADDUBSW tens(R11), X0, X0
	VPMADDWD   hundreds(R11), X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   myriads(R11), X0, X0
	VMOVQ      X0, AX
	MOVL       AX, CX
	SHRQ       $32, AX
	IMULQ      $100000000, CX
	ADDQ       CX, AX
	MOVQ       AX, capture_mantissa(R9)
	JMP        capture

whole:
	TESTL DX, DX
	JZ    step
	XORL  AX, AX
	CMPL  CX, $const_longestParsed
	JLS   parse

unparsed:
	MOVQ $const_unparsed, capture_decimals(R9)
	JMP  capture

zero:
	// No digit may follow a first one of 0.
	TESTL $2, AX
	JNZ   digits
	JMP   differs

negative:
	INCQ    DI
	MOVBLZX (SI)(DI*1), AX
	JMP     number

literal:
	ANDL  $0x18, AX
	MOVQ  literalLengths(R11)(AX*1), CX
	MOVQ  literals(R11)(AX*1), AX
	XORQ  (SI)(DI*1), AX
	BZHIQ CX, AX, AX
	JNZ   differs
	SHRL  $3, CX
	ADDQ  CX, DI
	JMP   scalarEnds

widthVaries:
	MOVB $0, 0(BX)
	JMP  compare

longASCII:
	ADDQ $32, DI
	CMPQ DI, R8
	JCS  ascii
	JMP  differs

noQuote:
	CMPB -1(SI)(DI*1), $0
	JGE  differs
	MOVL $const_fitsIfUTF8, R10

anyText:
	CMPQ      DI, R8
	JCC       differs
	VMOVDQU   (SI)(DI*1), Y0
	VPXOR     Y0, Y5, Y1
	VPCMPGTB  Y1, Y6, Y1
	VPANDN    Y1, Y0, Y1          // whose top bits leave out the bytes that are not ASCII
	VPCMPEQB  Y0, Y7, Y0
	VPOR      Y0, Y1, Y0
	VPMOVMSKB Y0, AX
	TZCNTL    AX, AX
	LEAQ      (DI)(AX*1), DI
	JCS       anyText
	INCQ      DI
	CMPB      -1(SI)(DI*1), $'"'
	JEQ       scalarEnds
	JMP       differs

noScalar:
	CMPL DX, $const_goOn
	JEQ  step
	MOVL DI, R13
	JCS  capture
	MOVL DI, capture_start(R9)
	MOVQ R10, ret+72(FP)
	VZEROUPPER
	RET

differs:
	MOVQ $const_differs, ret+72(FP)
	VZEROUPPER
	RET
