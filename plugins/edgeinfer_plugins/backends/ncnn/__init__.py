"""ncnn on the CPU. ncnn doesn't validate its files or input size, so each model is first tried in a child process."""
