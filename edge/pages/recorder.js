// A memo from the microphone, which is open only while it records.

const LONGEST_MILLISECONDS = 120_000;

/** @returns {Promise<{stop: () => void, sound: Promise<Blob>}>} */
export async function record() {
  // Whisper does better on the sound as it is.
  const audio = { noiseSuppression: false, echoCancellation: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((/** @type {Error} */ error) => {
    throw new Error(`The microphone cannot be used (${error.message}). Allow it for this page.`);
  });
  const recorder = new MediaRecorder(stream);
  /** @type {Blob[]} */
  const parts = [];
  const stop = () => recorder.state !== "inactive" && recorder.stop();
  const timer = setTimeout(stop, LONGEST_MILLISECONDS);
  recorder.ondataavailable = (event) => parts.push(event.data);
  const sound = new Promise((resolve) => {
    recorder.onstop = () => {
      clearTimeout(timer);
      for (const track of stream.getTracks()) track.stop();
      resolve(new Blob(parts, { type: parts[0]?.type }));
    };
  });
  recorder.start();
  return { stop, sound };
}
