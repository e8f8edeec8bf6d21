// Drawing on a canvas whose width stands for time.

function fitCanvas(canvas, box) {
  canvas.width = Math.max(box.clientWidth * devicePixelRatio, 1);
  canvas.height = Math.max(box.clientHeight * devicePixelRatio, 1);
  canvas.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
}

/** Draws one stretch of time on a cleared canvas. A lane is a top and a height. */
class View {
  constructor(canvas, width, from, span) {
    Object.assign(this, {
      width,
      from,
      span,
      height: canvas.height / devicePixelRatio,
      pen: canvas.getContext("2d"),
    });
    this.pen.clearRect(0, 0, canvas.width / devicePixelRatio + 1, canvas.height / devicePixelRatio + 1);
    this.pen.textBaseline = "middle";
    this.pen.textAlign = "left";
  }

  x(time) {
    return ((time - this.from) / this.span) * this.width;
  }

  image(canvas) {
    this.pen.drawImage(canvas, 0, 0, canvas.width / devicePixelRatio, canvas.height / devicePixelRatio);
  }

  box({ start, end }, [top, height], color) {
    this.pen.fillStyle = color;
    this.pen.fillRect(this.x(start), top, Math.max(this.x(end) - this.x(start) - 1, 1.5), height);
  }

  line(time, color, thickness = 2) {
    this.pen.fillStyle = color;
    this.pen.fillRect(Math.round(this.x(time) - thickness / 2), 0, thickness, this.height);
  }

  label({ start, end }, [top, height], text, color) {
    const left = Math.max(this.x(start), 0) + 3;
    const room = this.x(end) - left - 2;
    if (room < 6) return;
    const { pen } = this;
    pen.save();
    pen.beginPath();
    pen.rect(left, top, room, height);
    pen.clip();
    pen.font = `${height > 20 ? 12 : Math.min(height - 1, 11)}px system-ui, sans-serif`;
    pen.direction = content.direction;
    pen.fillStyle = color;
    pen.fillText(text, left, top + height / 2 + 1);
    pen.restore();
  }

  wave([top, height]) {
    const stepAt = (x) => Math.floor((this.from + (x / this.width) * this.span) / content.waveformStep);
    this.pen.fillStyle = colors.wave;
    for (let x = 0; x < this.width && stepAt(x) < peaks.length; x++) {
      // A mean of squares, since over seconds the highest peak is the same everywhere.
      const [first, last] = [stepAt(x), clamp(stepAt(x + 1), stepAt(x) + 1, peaks.length)];
      let power = 0;
      for (let step = first; step < last; step++) power += peaks[step] ** 2;
      const size = Math.max((Math.sqrt(power / (last - first)) / 255) * height, 1);
      this.pen.fillRect(x, top + (height - size) / 2, 1, size);
    }
  }
}
