// Turns what the mouse, fingers and keys do on a stage into calls of these, with x in pixels from the stage's left:
//   hover(pointer or null), tap(pointer), drag(fromX, toX, previousX), drop(fromX, toX or nothing),
//   key(name), which gives the function to call, and optionally zoom(factor, x) and pan(pixels).
const KEY_NAMES = {
  ArrowLeft: "left",
  a: "left",
  ArrowRight: "right",
  d: "right",
  "+": "in",
  "=": "in",
  w: "in",
  "-": "out",
  s: "out",
  0: "reset",
  ",": "previous",
  ".": "next",
  Enter: "fit",
};
const SHORTEST_DRAG = 5;
// A wheel that is scrolling the page goes on doing so as a stage passes under the pointer.
const SCROLLING_MS = 300;

function enableGestures(stage, on) {
  const xOf = (pointer) => pointer.clientX - stage.getBoundingClientRect().left;
  // Where each pointer that is down was last.
  const held = new Map();
  let from, isDragging;
  let pageWheeledAt = -Infinity;

  stage.addEventListener("pointerdown", (pointer) => {
    if (pointer.button) return;
    stage.setPointerCapture(pointer.pointerId);
    held.set(pointer.pointerId, (from = xOf(pointer)));
    isDragging = held.size > 1;
  });
  stage.addEventListener("pointermove", (pointer) => {
    const [x, previous] = [xOf(pointer), held.get(pointer.pointerId)];
    if (previous === undefined) return on.hover(pointer);
    if (!(isDragging ||= Math.abs(x - from) > SHORTEST_DRAG)) return;
    on.hover(null);
    held.set(pointer.pointerId, x);
    const other = [...held].find(([id]) => id !== pointer.pointerId)?.[1];
    if (other === undefined) on.drag(from, x, previous);
    else on.zoom?.(Math.max(Math.abs(previous - other), 20) / Math.max(Math.abs(x - other), 20), other);
  });
  stage.addEventListener("pointerup", (pointer) => {
    if (!held.delete(pointer.pointerId)) return;
    if (isDragging) on.drop(from, xOf(pointer));
    else on.tap(pointer);
  });
  stage.addEventListener("pointercancel", (pointer) => held.delete(pointer.pointerId) && on.drop(from));
  stage.addEventListener("pointerleave", () => on.hover(null));
  stage.addEventListener("keydown", (event) => {
    const action = !(event.ctrlKey || event.metaKey || event.altKey) && on.key(KEY_NAMES[event.key]);
    if (!action) return;
    event.preventDefault();
    action();
  });
  if (!on.zoom) return;
  addEventListener("wheel", (wheel) => wheel.defaultPrevented || (pageWheeledAt = wheel.timeStamp), { passive: true });
  stage.addEventListener(
    "wheel",
    (wheel) => {
      if (wheel.timeStamp - pageWheeledAt < SCROLLING_MS) return;
      const pixels = wheel.deltaMode ? 30 : 1;
      const isSideways = Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY);
      // A touchpad's pinch comes as small turns with the control key.
      const turn = clamped(wheel.deltaY * pixels * (wheel.ctrlKey ? 0.01 : 0.003), -1.5, 1.5);
      const hasMoved = isSideways ? on.pan(wheel.deltaX * pixels) : on.zoom(Math.exp(turn), xOf(wheel));
      if (hasMoved || wheel.ctrlKey) wheel.preventDefault();
    },
    { passive: false },
  );
}
