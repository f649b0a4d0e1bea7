// Draws a fan-out's items on a canvas. Each state has a mark of its own besides its colour.
import type { ItemMap, ItemState } from "../api";

export const STATES: ItemState[] = ["succeeded", "failed", "running", "skipped", "pending"];

export type Palette = Record<ItemState | "mark" | "cursor", string>;

export interface Grid {
  columns: number;
  /** From one cell to the next, in pixels. */
  pitch: number;
}

/** A cell of many items stands for the state that most needs attention. */
function stateOf(map: ItemMap, cell: number): ItemState {
  const order: ItemState[] = ["failed", "running", "pending", "succeeded"];
  return order.find((state) => map.counts[state][cell]! > 0) ?? "skipped";
}

// In a square of side 1.
const MARKS: Partial<Record<ItemState, string>> = {
  succeeded: "M.3 .52l.14 .15l.27 -.32",
  failed: "M.3 .3l.4 .4m0 -.4l-.4 .4",
  running: "M.4 .32v.36l.28 -.18z",
  skipped: "M.3 .5h.4",
};

export function drawCells(
  context: CanvasRenderingContext2D,
  map: ItemMap,
  grid: Grid,
  palette: Palette,
  cursor?: number,
): void {
  const side = grid.pitch - 2;
  const marks = new Map(Object.entries(MARKS).map(([state, path]) => [state, new Path2D(path)]));
  context.lineCap = "round";
  context.lineJoin = "round";
  context.lineWidth = 0.11;
  for (let cell = 0; cell < map.counts.pending.length; cell++) {
    context.save();
    context.translate(
      (cell % grid.columns) * grid.pitch + 1,
      Math.floor(cell / grid.columns) * grid.pitch + 1,
    );
    context.scale(side, side);
    const outline = new Path2D();
    outline.roundRect(0, 0, 1, 1, 0.2);
    const state = stateOf(map, cell);
    context.fillStyle = palette[state];
    context.fill(outline);
    context.strokeStyle = palette.mark;
    const mark = marks.get(state);
    if (mark) context.stroke(mark);
    if (cell === cursor) {
      context.strokeStyle = palette.cursor;
      context.stroke(outline);
    }
    context.restore();
  }
}
