name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ros:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy]
    container:
      image: ros:${{ matrix.distribution }}
      options: --shm-size 1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/lkcat
      - name: Install as docs/robot.md says
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
          colcon build
          source install/setup.bash
          ros2 run lkcat_ros prepare_robot
          ros2 run lkcat_ros lkcat doctor
      - name: Test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          src/lkcat/.ci/run

  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:bookworm
      options: --shm-size 1g
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
