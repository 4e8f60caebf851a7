// One forward step: the recurrent product and the cell. The gates arrive holding their input terms, and leave
// activated. Each step overwrites hy and cy, so they end with every sequence's last. States may be NULL.
//
// The tile's four quarters of columns are the gates of the same units, or more units if there is one gate.
#include "providers/gpu/rnn/step.h"

// The row of the matrix behind one column of the tile; -1 if there is none.
FUNCTION int gate_unit(const StepShape* shape, int quarter, int line) {
  const int gates = gate_count(shape->cell);
  const int unit = gates > 1 ? block_y() * kQuarter + line : block_y() * TILE + quarter * kQuarter + line;
  const int gate = gates > 1 ? quarter : 0;
  return unit < shape->units && gate < gates ? gate * shape->units + unit : -1;
}

typedef struct {
  real gates[4], cell, output;
} Activations;

FUNCTION Activations lstm_cell(const real* input, const real* recurrent, real previous, Clip clip) {
  Activations a;
  UNROLL for (int i = 0; i < 4; ++i) {
    const real sum = input[i] + recurrent[i];
    a.gates[i] = i == 2 ? FOR_REAL(tanh)(sum) : FOR_REAL(sigmoid)(sum);
  }
  a.cell = a.gates[1] * clipped(clip, previous) + a.gates[0] * a.gates[2];
  a.output = a.gates[3] * FOR_REAL(tanh)(clipped(clip, a.cell));
  return a;
}

// The recurrent term of the new gate is kept in the place of a cell.
FUNCTION Activations gru_cell(const real* input, const real* recurrent, real previous) {
  const real reset = FOR_REAL(sigmoid)(input[0] + recurrent[0]),
             update = FOR_REAL(sigmoid)(input[1] + recurrent[1]);
  const real fresh = FOR_REAL(tanh)(input[2] + reset * recurrent[2]);
  const Activations a = {{reset, update, fresh, 0}, recurrent[2], (1 - update) * fresh + update * previous};
  return a;
}

FUNCTION real simple_cell(int cell, real sum) {
  return cell == kTanhCell ? FOR_REAL(tanh)(sum) : cell == kReluCell && sum < 0 ? 0 : sum;
}

KERNEL(kStepThreads)(GLOBAL const real* weights, GLOBAL real* reserve, GLOBAL const real* hx,
                     GLOBAL const real* cx, GLOBAL real* hy, GLOBAL real* cy, StepShape shape) {
  SHARED TileMemory tile;
  const StepPlaces at = shape.directions[block_z()];
  if (block_x() * TILE >= at.sequences) return;
  const int gates = gate_count(shape.cell);

  // What the cells need is loaded first, so that it arrives during the product.
  const int row = thread_index() / kQuarter, line = thread_index() % kQuarter;
  const i64 sequence = block_x() * TILE + row;
  const bool has_cells = row < TILE && sequence < at.sequences && gate_unit(&shape, 0, line) >= 0;
  GLOBAL real* const own_gates = reserve + at.gates + sequence * gates * shape.units;
  int columns[4];
  real input[4] = {0}, input_bias[4] = {0}, recurrent[4] = {0}, previous = 0;
  UNROLL for (int i = 0; i < 4; ++i) {
    columns[i] = has_cells ? gate_unit(&shape, i, line) : -1;
    if (columns[i] < 0 || shape.cell == kNoCell) continue;
    input[i] = own_gates[columns[i]];
    if (at.input_bias >= 0) input_bias[i] = weights[at.input_bias + columns[i]];
    if (at.recurrent_bias >= 0) recurrent[i] = weights[at.recurrent_bias + columns[i]];
  }
  if (has_cells && gates > 1) previous = previous_state(&shape, &at, reserve, hx, cx, sequence, columns[0]);

  GLOBAL const real* lines[8];
  UNROLL for (int i = 0; i < 4; ++i) {
    const i64 factor = block_x() * TILE + i * kQuarter + loaded_line(),
              column = gate_unit(&shape, i, loaded_line());
    GLOBAL const real* const initial =
        hx && factor < at.sequences ? hx + (at.first_state + factor) * shape.depth : 0;
    lines[i] = factor < at.factor_rows ? reserve + at.factors + factor * shape.factor_stride : initial;
    lines[4 + i] = column < 0 ? 0 : weights + at.matrix + column * shape.depth;
  }
  multiply_tile(&tile, lines, shape.depth, shape.is_wide);
  if (!has_cells) return;

  UNROLL for (int i = 0; i < 4; ++i) {
    input[i] += input_bias[i];
    recurrent[i] += tile.totals[row][i * kQuarter + line];
  }
  GLOBAL real* const output = reserve + at.output + sequence * shape.output_stride;
  const i64 state = (at.first_state + sequence) * shape.units;
  if (gates == 1) {
    UNROLL for (int i = 0; i < 4; ++i) {
      if (columns[i] < 0) continue;
      const real value = simple_cell(shape.cell, input[i] + recurrent[i]);
      output[columns[i]] = value;
      if (shape.cell != kNoCell) own_gates[columns[i]] = value;
      if (hy) hy[state + columns[i]] = value;
    }
    return;
  }
  const Activations a = shape.cell == kLstmCell ? lstm_cell(input, recurrent, previous, clip_of(&shape))
                                                : gru_cell(input, recurrent, previous);
  const int unit = columns[0];
  UNROLL for (int i = 0; i < 4; ++i) {
    if (columns[i] >= 0) own_gates[columns[i]] = a.gates[i];
  }
  reserve[at.cells + sequence * shape.units + unit] = a.cell;
  output[unit] = a.output;
  if (hy) hy[state + unit] = a.output;
  if (cy) cy[state + unit] = a.cell;
}
