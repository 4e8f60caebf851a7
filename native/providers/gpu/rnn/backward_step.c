// One step of the data gradient: the product that carries the later step's gradients back, and this step's
// cell. `weights` are transposed. dh and dc hold each sequence's running gradients, and end as dhx and dcx.
//
// A projected LSTM takes two launches. The first has no cell, and leaves the gradient of the projected vector
// at `output`. The second takes that back through the projection and the cell.
#include "providers/gpu/rnn/step.h"

// What one unit of one sequence needs, apart from the product.
typedef struct {
  real gates[4], cell, previous, dy, dh, dc;
} Unit;

FUNCTION real through_clip(Clip clip, real c, real gradient) {
  return c < clip.lowest || c > clip.highest || (c != c && clip.nan == clip.nan) ? 0 : gradient;
}

// The cells fill `terms` with the gradients of the gates' sums, and leave in dh or dc the part of the
// previous step's gradient that does not pass through the matrix.
FUNCTION void lstm_cell(Unit* unit, real* terms, Clip clip) {
  const real i = unit->gates[0], f = unit->gates[1], g = unit->gates[2], o = unit->gates[3];
  const real squashed = FOR_REAL(tanh)(clipped(clip, unit->cell));
  const real total = unit->dc + through_clip(clip, unit->cell, unit->dh * o * (1 - squashed * squashed));
  terms[0] = total * g * i * (1 - i);
  terms[1] = total * clipped(clip, unit->previous) * f * (1 - f);
  terms[2] = total * i * (1 - g * g);
  terms[3] = unit->dh * squashed * o * (1 - o);
  unit->dc = through_clip(clip, unit->previous, total * f);
}

FUNCTION void gru_cell(Unit* unit, real* terms) {
  const real reset = unit->gates[0], update = unit->gates[1], fresh = unit->gates[2];
  terms[2] = unit->dh * (1 - update) * (1 - fresh * fresh);
  terms[0] = terms[2] * unit->cell * reset * (1 - reset);
  terms[1] = unit->dh * (unit->previous - fresh) * update * (1 - update);
  unit->dh *= update;
}

KERNEL(kStepThreads)(GLOBAL const real* weights, GLOBAL real* reserve, GLOBAL const real* dy,
                     GLOBAL const real* hx, GLOBAL const real* cx, GLOBAL real* dh, GLOBAL real* dc,
                     StepShape shape) {
  SHARED TileMemory tile;
  const StepPlaces at = shape.directions[block_z()];
  const int rows = at.sequences > at.factor_rows ? at.sequences : at.factor_rows;
  if (block_x() * TILE >= rows) return;
  const int gates = shape.cell == kNoCell ? 0 : gate_count(shape.cell);
  const int column = thread_index() % TILE, index = block_y() * TILE + column;
  const int first_row = thread_index() / TILE, row_step = kStepThreads / TILE;

  // What the cells need is loaded first, so that it arrives during the product.
  Unit units[kTileShare] = {};
  UNROLL for (int n = 0; n < kTileShare; ++n) {
    const i64 sequence = block_x() * TILE + first_row + n * row_step;
    if (sequence >= rows || index >= shape.units) continue;
    const i64 state = (at.first_state + sequence) * shape.units + index;
    if (sequence >= at.factor_rows || shape.cell == kGruCell) units[n].dh = dh[state];
    if (sequence >= at.sequences) continue;
    if (!shape.continues_step)
      units[n].dy = dy[at.output_gradient + sequence * shape.gradient_stride + index];
    UNROLL for (int i = 0; i < 4; ++i) {
      if (i < gates) units[n].gates[i] = reserve[at.gates + (sequence * gates + i) * shape.units + index];
    }
    if (gates < 2) continue;
    units[n].cell = reserve[at.cells + sequence * shape.units + index];
    units[n].previous = previous_state(&shape, &at, reserve, hx, cx, sequence, index);
    if (shape.cell == kLstmCell) units[n].dc = dc[state];
  }

  GLOBAL const real* lines[8];
  UNROLL for (int i = 0; i < 4; ++i) {
    const i64 factor = block_x() * TILE + i * kQuarter + loaded_line();
    const i64 line = block_y() * TILE + i * kQuarter + loaded_line();
    lines[i] = factor < at.factor_rows ? reserve + at.factors + factor * shape.factor_stride : 0;
    lines[4 + i] = line < shape.units ? weights + at.matrix + line * shape.depth : 0;
  }
  multiply_tile(&tile, lines, shape.depth, shape.is_wide);

  UNROLL for (int n = 0; n < kTileShare; ++n) {
    const i64 sequence = block_x() * TILE + first_row + n * row_step;
    if (sequence >= rows || index >= shape.units) continue;
    const i64 state = (at.first_state + sequence) * shape.units + index;
    Unit unit = units[n];
    if (sequence < at.factor_rows) unit.dh += tile.totals[first_row + n * row_step][column];
    unit.dh += unit.dy;
    if (sequence < at.sequences) {
      real terms[4] = {0};
      const real output = unit.gates[0];
      if (shape.cell == kReluCell) terms[0] = output > 0 ? unit.dh : 0;
      if (shape.cell == kTanhCell) terms[0] = unit.dh * (1 - output * output);
      if (shape.cell == kGruCell) gru_cell(&unit, terms);
      if (shape.cell == kLstmCell) lstm_cell(&unit, terms, clip_of(&shape)), dc[state] = unit.dc;
      if (shape.cell == kNoCell) reserve[at.output + sequence * shape.output_stride + index] = unit.dh;
      UNROLL for (int i = 0; i < 4; ++i) {
        if (i >= gates) break;
        const i64 place = (sequence * gates + i) * shape.units + index;
        reserve[at.input_terms + place] = terms[i];
        // The reset gate scales the recurrent term of a GRU's new gate.
        if (shape.cell == kGruCell)
          reserve[at.recurrent_terms + place] = terms[i] * (i == 2 ? unit.gates[0] : 1);
      }
    }
    if (!shape.continues_step) dh[state] = unit.dh;
  }
}
