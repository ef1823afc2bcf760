"""An oscillator inside a control loop: the pure step, and the stepper that holds its state."""
