# Sourced by the scripts beside it: picks the ROS 2 and the virtual environment to work in.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
case "${ROS_DISTRO:+sourced}" in
    sourced) venv=$root/.venv-$ROS_DISTRO ;;
    *) venv=$root/.venv && export AMENT_PREFIX_PATH=$venv CMAKE_PREFIX_PATH=$venv ;;
esac
# Inside the environment, colcon's folders stay clear of pip's build/ and of a workspace around the checkout.
workspace=$venv/colcon
export PATH=$venv/bin:$PATH
