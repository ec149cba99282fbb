// Sends the controllers' poses once per frame, and shows the run's status on the page and in the headset.

const [GREEN, AMBER, RED, BLUE, PLAIN] = ["#6fdc8c", "#ffc857", "#ff8389", "#8ec5ff", "#e8ecf1"];
// By an arm's state, or a line's topic.
const COLOURS = {
  active: GREEN, holding: AMBER, stopped: RED,
  recording: RED, success: GREEN, problem: RED, notice: AMBER, advice: BLUE, failed: RED,
};
const PULSE_EVERY_MS = 120;
const TAKE_START_MS = 120;
const TAKE_END_MS = 500;
const MAX_UNSENT_BYTES = 2048;
const ROW_PIXELS = 48;
const [statusBox, startButton, problem] = ["status", "start", "problem"].map((id) => document.getElementById(id));
const panel = Object.assign(document.createElement("canvas"), { width: 1280, height: 640 });

let socket, session;
let status = { arms: {}, lines: [] };
let connected = false;
let panelChanged = true;
const quietUntil = { left: 0, right: 0 };
const everMeasured = new WeakSet();

const tells = (message, ...topics) => message.lines.some((line) => topics.includes(line.topic));
const hasEnded = () => tells(status, "ended", "failed");

function statusLines() {
  if (!connected && !hasEnded()) return [["Not connected to the twin", RED]];
  const told = status.lines.map((line) => [line.text, COLOURS[line.topic] ?? PLAIN]);
  return told.concat(Object.entries(status.arms).flatMap(([name, arm]) => {
    const driving = arm.state === "active" || arm.state === "holding";
    const lines = [[`${name} arm: ${arm.state}`, COLOURS[arm.state] ?? PLAIN]];
    if (driving && arm.limiting) lines.push([`Limited by: ${arm.limiting}`, AMBER]);
    if (arm.stop_reason && !tells(status, "problem")) lines.push([`Last stop: ${arm.stop_reason}`, PLAIN]);
    return lines;
  }));
}

// With no message, the connection has closed. How the run ended stays on show.
function show(message) {
  const next = message ?? (hasEnded() ? status : { arms: {}, lines: [] });
  if (connected === Boolean(message) && JSON.stringify(next) === JSON.stringify(status) && statusBox.firstChild) return;
  for (const [side, arm] of Object.entries(status.arms)) {
    if (arm.state === "active" && (!next.arms[side] || next.arms[side].stop_reason)) pulse(side, 1, 250);
  }
  const recording = tells(next, "recording");
  if (recording !== tells(status, "recording")) {
    for (const side of ["left", "right"]) pulse(side, 0.8, recording ? TAKE_START_MS : TAKE_END_MS);
  }
  [status, connected, panelChanged] = [next, Boolean(message), true];
  statusBox.replaceChildren(...statusLines().map(([text, colour]) => {
    const line = document.createElement("div");
    line.textContent = text;
    line.style.color = colour;
    return line;
  }));
}

function pulse(side, strength, durationMs) {
  const source = [...(session?.inputSources ?? [])].find((each) => each.handedness === side);
  source?.gamepad?.hapticActuators?.[0]?.pulse(strength, durationMs);
  quietUntil[side] = performance.now() + Math.max(durationMs, PULSE_EVERY_MS);
}

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws${location.search}`);
  socket.onmessage = (event) => show(JSON.parse(event.data));
  socket.onclose = (event) => {
    show(null);
    if (event.code === 1008) {
      // Leaving the session keeps this page from taking over unasked once the other operator has gone.
      problem.textContent = `Refused: ${event.reason}`;
      session?.end();
    }
    setTimeout(connect, 500);
  };
}

function poseMessage(timeMs, frame, space) {
  const message = { t: timeMs / 1000 };
  // Behind the system menu the buttons are not ours to read.
  for (const source of session.visibilityState === "visible" ? session.inputSources : []) {
    const buttons = source.gamepad?.buttons;
    if (source.hand || !source.gripSpace || !buttons?.[1] || source.handedness === "none") continue;
    const pose = frame.getPose(source.gripSpace, space);
    // Out of the cameras' sight a controller's position is guessed. Emulators mark every position so.
    if (!pose || (pose.emulatedPosition && everMeasured.has(source))) continue;
    if (!pose.emulatedPosition) everMeasured.add(source);
    const { position: p, orientation: q } = pose.transform;
    message[source.handedness] = {
      pose: [p.x, p.y, p.z, q.x, q.y, q.z, q.w],
      grip: buttons[1].value,
      trigger: buttons[0].value,
      primary: buttons[4]?.pressed ?? false,
      secondary: buttons[5]?.pressed ?? false,
      stick: -(source.gamepad.axes[3] ?? 0), // A gamepad's forward is negative.
      stick_pressed: buttons[3]?.pressed ?? false,
    };
  }
  return message;
}

function wrapped(pen, text, width) {
  const rows = [];
  for (const word of text.split(" ")) {
    if (rows.length && pen.measureText(`${rows.at(-1)} ${word}`).width <= width) rows[rows.length - 1] += ` ${word}`;
    else rows.push(word);
  }
  return rows;
}

// The panel is only as tall as its text, so that it hides no more of the room than it must.
function paintPanel() {
  const pen = panel.getContext("2d");
  const width = panel.width - 48;
  pen.font = "36px sans-serif";
  const rows = statusLines().flatMap(([text, colour]) => wrapped(pen, text, width).map((row) => [row, colour]));
  pen.clearRect(0, 0, panel.width, panel.height);
  pen.fillStyle = "#14181d";
  pen.fillRect(0, 0, panel.width, ROW_PIXELS * (rows.length + 0.5));
  rows.forEach(([text, colour], row) => {
    pen.fillStyle = colour;
    pen.fillText(text, 24, ROW_PIXELS * (row + 1), width);
  });
}

// Returns a function that draws the status as a panel a metre ahead, below the line of sight.
function panelRenderer(gl) {
  const program = gl.createProgram();
  for (const [kind, source] of [
    [gl.VERTEX_SHADER, `uniform mat4 projection, view, head; out vec2 uv;
      void main() {
        uv = vec2(gl_VertexID & 1, gl_VertexID >> 1);
        gl_Position = projection * view * head * vec4(0.96 * (uv.x - 0.5), -0.16 - 0.48 * uv.y, -1, 1);
      }`],
    [gl.FRAGMENT_SHADER, `precision mediump float; uniform sampler2D text; in vec2 uv; out vec4 colour;
      void main() { colour = 0.9 * texture(text, uv); }`],
  ]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, `#version 300 es\n${source}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
  const set = (name, matrix) => gl.uniformMatrix4fv(gl.getUniformLocation(program, name), false, matrix);
  panelChanged = true;

  return (layer, viewer) => {
    if (panelChanged) {
      paintPanel();
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, panel);
      panelChanged = false;
    }
    gl.bindFramebuffer(gl.FRAMEBUFFER, layer.framebuffer);
    gl.clear(gl.COLOR_BUFFER_BIT);
    for (const view of viewer?.views ?? []) {
      const { x, y, width, height } = layer.getViewport(view);
      gl.viewport(x, y, width, height);
      set("projection", view.projectionMatrix);
      set("view", view.transform.inverse.matrix);
      set("head", viewer.transform.matrix);
      gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
    }
  };
}

async function start(mode) {
  problem.textContent = "";
  session = await navigator.xr.requestSession(mode);
  startButton.disabled = true;
  session.addEventListener("end", () => {
    session = null;
    startButton.disabled = false;
    socket.close(); // Gives up the operator's place.
  });
  const gl = document.createElement("canvas").getContext("webgl2", { xrCompatible: true });
  const layer = new XRWebGLLayer(session, gl);
  session.updateRenderState({ baseLayer: layer });
  const draw = panelRenderer(gl);
  const space = await session.requestReferenceSpace("local"); // Fixed in the room, not to the head.
  let recentred = false;
  space.addEventListener("reset", () => (recentred = true));

  session.requestAnimationFrame(function onFrame(timeMs, frame) {
    session.requestAnimationFrame(onFrame);
    // Poses that would wait in a queue are worth nothing by the time they arrive.
    if (socket.readyState === WebSocket.OPEN && socket.bufferedAmount < MAX_UNSENT_BYTES) {
      socket.send(JSON.stringify({ ...poseMessage(timeMs, frame, space), recentred }));
      recentred = false;
    }
    for (const [side, arm] of Object.entries(status.arms)) {
      const limited = arm.state === "holding" || (arm.state === "active" && arm.limiting);
      if (limited && performance.now() > quietUntil[side]) pulse(side, 0.5, 50);
    }
    draw(layer, frame.getViewerPose(space));
  });
}

show(null);
connect();
// Passthrough comes first, so that the operator sees the real arm.
const modes = ["immersive-ar", "immersive-vr"];
const supported = await Promise.all(modes.map((mode) => navigator.xr?.isSessionSupported(mode)));
const mode = modes[supported.indexOf(true)];
startButton.disabled = !mode;
if (!mode) {
  problem.textContent = "This browser has no WebXR headset. Open the page in the headset's own browser.";
  document.getElementById("help").hidden = false;
  for (const each of document.querySelectorAll(".port")) each.textContent = location.port;
}
startButton.onclick = () => start(mode).catch((error) => {
  problem.textContent = `Could not start: ${error.message}`;
  session?.end();
});
