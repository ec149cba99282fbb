// Sends the controllers' poses once per frame, and shows the arms' status on the page and in the headset.

const COLOURS = { active: "#6fdc8c", holding: "#ffc857", stopped: "#ff8389", plain: "#e8ecf1" };
const PULSE_EVERY_MS = 120;
const MAX_UNSENT_BYTES = 2048;
const [statusBox, startButton, problem] = ["status", "start", "problem"].map((id) => document.getElementById(id));
const panel = Object.assign(document.createElement("canvas"), { width: 1024, height: 320 });

let socket, session;
let arms = null;
let panelChanged = true;
const pulsedAt = { left: 0, right: 0 };
const everMeasured = new WeakSet();

function statusLines() {
  if (!arms) return [["Not connected to the twin", COLOURS.stopped]];
  return Object.entries(arms).flatMap(([name, arm]) => {
    const driving = arm.state === "active" || arm.state === "holding";
    const hint = driving || arm.state === "waiting" ? "" : ". Press the grip afresh to move";
    const lines = [[`${name} arm: ${arm.state}${hint}`, COLOURS[arm.state] ?? COLOURS.plain]];
    if (driving && arm.limiting) lines.push([`Limited by: ${arm.limiting}`, COLOURS.holding]);
    if (arm.stop_reason) lines.push([`Last stop: ${arm.stop_reason}`, COLOURS.stopped]);
    return lines;
  });
}

function show(next) {
  if (JSON.stringify(next) === JSON.stringify(arms) && statusBox.hasChildNodes()) return;
  for (const [side, arm] of Object.entries(arms ?? {})) {
    if (arm.state === "active" && (!next || next[side].stop_reason)) pulse(side, 1, 250);
  }
  arms = next;
  panelChanged = true;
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
  pulsedAt[side] = performance.now();
}

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws${location.search}`);
  socket.onmessage = (event) => show(JSON.parse(event.data).arms);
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
    };
  }
  return message;
}

function paintPanel() {
  const pen = panel.getContext("2d");
  pen.fillStyle = "#14181d";
  pen.fillRect(0, 0, panel.width, panel.height);
  pen.font = "38px sans-serif";
  statusLines().forEach(([text, colour], row) => {
    pen.fillStyle = colour;
    pen.fillText(text, 24, 64 + 72 * row, panel.width - 48);
  });
}

// Returns a function that draws the status as a panel a metre ahead, below the line of sight.
function panelRenderer(gl) {
  const program = gl.createProgram();
  for (const [kind, source] of [
    [gl.VERTEX_SHADER, `uniform mat4 projection, view, head; out vec2 uv;
      void main() {
        uv = vec2(gl_VertexID & 1, gl_VertexID >> 1);
        gl_Position = projection * view * head * vec4(0.8 * (uv.x - 0.5), -0.22 - 0.25 * uv.y, -1, 1);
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
    for (const [side, arm] of Object.entries(arms ?? {})) {
      const limited = arm.state === "holding" || (arm.state === "active" && arm.limiting);
      if (limited && performance.now() - pulsedAt[side] > PULSE_EVERY_MS) pulse(side, 0.5, 50);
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
if (!mode) problem.textContent = "This browser has no WebXR headset. Open the page in the headset's own browser.";
startButton.onclick = () => start(mode).catch((error) => {
  problem.textContent = `Could not start: ${error.message}`;
  session?.end();
});
